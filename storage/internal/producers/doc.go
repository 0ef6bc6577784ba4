// Package producers holds what a log knows of its idempotent and transactional producers:
// their epochs and last five batches, the transactions that hold back the last stable
// offset, and the verifications (KIP-890) that are under way.
//
// Only a leader asks [State.FindRetry] and [State.Check] about a batch. Every replica tells
// [State.Track] of the batches that are in its log, so all of them come to the same state.
// A State has no lock; its log guards it.
//
// # Snapshots
//
// A .snapshot file holds the producers as they were at the offset in its name.
//
//	version int16 (1), crc uint32 (Castagnoli, of the rest), count int32, and for each entry:
//	 0 producerId int64    14 lastOffset  int64    34 coordinatorEpoch int32
//	 8 epoch      int16    22 offsetDelta int32    38 transactionStart int64
//	10 lastSequence int32  26 timestamp   int64
//
// Kafka writes one entry for each producer, and so after a restart knows only the
// last of the five batches that may be sent again. Klamm writes one for each
// batch, oldest first. Kafka reads that too, and keeps the last.
//
// Before those, Klamm writes an entry whose lastOffset is -2. It holds the time of the
// last write in milliseconds, the high half as lastSequence and the low half as
// offsetDelta. Kafka ignores both fields where the offset is negative. The other fields
// repeat those of the last entry, so that Kafka expires both or neither. The offset is -3
// for a producer that wrote after a mirrored log was promoted.
package producers
