// Package journal lets the logs of one log directory share a sync. The batches that wait
// for one are copied into a single file, which is synced once for all of them.
//
// What a [Log] is told is journaled survives a power cut: [Replay] writes it back into the
// segments at the next start. A file is given up only once the logs have synced all of it
// in place. If the journal is full or has failed, logs are synced in place instead, so they
// get slower and no less durable. A log must [Journal.Revoke] its entries before it cuts or
// moves its files. The entries of a log that has failed are [Parked].
//
// A Journal's methods may be called from any goroutine. Request and Requeue may be called
// under a log's locks. Holds and Revoke wait for the round under way, which calls the log.
//
// # Files
//
// They are named klamm-journal.<generation>.<salt>.
//
// A journal file is a row of frames, each of which was synced before the next
// was written. All numbers are big-endian.
//
//	frame: salt uint64, length int32, crc uint32 (Castagnoli), and that many bytes of entries
//	entry: nameLength uint8, name, topicId [16]byte,
//	       baseOffset int64, position int64, endOffset int64, length int32, and that many bytes of batches
//
// The salt is a random number from the file's name. It tells the file's frames
// from those of its earlier uses, and from anything that a record can contain.
package journal
