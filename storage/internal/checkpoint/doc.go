// Package checkpoint owns the files in which a partition's directory describes itself: the
// [Checkpoint], the [Watermarks] and the topic id. A [Writer] keeps them for an open log,
// and a [Listing] compares them with the directory before any batch is read.
//
// A checkpoint is replaced atomically, and only once all that it describes is synced. Any of
// these files may be lost or damaged; recovery then has more to read.
//
// # Files
//
// klamm-checkpoint and klamm-watermarks begin with a version, 1 and 0, and a CRC, as package
// format has them. Numbers are big-endian, and int64 unless marked. The checkpoint goes on:
//
//	topicId [16]byte, startOffset, highWatermark, endOffset, dirtyOffset,
//	segmentCount int32, decisionCount int32
//	each segment:  baseOffset, endOffset, size, firstTimestamp, maxTimestamp, maxTimestampOffset,
//	               indexedPosition, indexedTimestamp, lastAbortOffset, modifiedNs,
//	               and for each of the three indexes: entries int32, crc uint32;
//	               headerSum uint32
//	each decision: firstOffset, markerOffset
//	the leader epochs, as the text of leader-epoch-checkpoint
//
// Those are the fields of [Head], [segment.Saved] and [producers.Decision] in the order of
// their declaration, which therefore must not change. The watermarks go on:
//
//	startOffset, highWatermark, endOffset
//
// The [Tail] follows them, after a version 0 and a CRC of its own:
//
//	topicId [16]byte, baseOffset, endOffset, size, headerSum uint32
//
// partition.metadata is Kafka's, with the lines "version: 0" and "topic_id: <id>".
package checkpoint
