// Package segment owns the segments of a log: a file of record batches with its three
// indexes, the lookups by offset and by time, and a [Scanner] that checks each batch.
//
// Neither a [Segment] nor a [List] has a lock; their owner guards them. A segment only
// grows, so a copy of the struct is a snapshot that any goroutine may read without that
// lock. Every read that may wait for a file takes a context, and checks it before each
// access. A write that fails leaves the file as it was.
//
// # Files
//
// They are Kafka's. The .log file is record batches of magic 2, one after another. Index
// entries are big-endian, and an int32 offset counts from the segment's base.
//
//	.index      offset int32, position int32
//	            the batch at position ends with offset
//	.timeindex  timestamp int64, offset int32
//	            the batch that ends with offset is the first to reach timestamp
//	.txnindex   version int16, producerId, firstOffset, lastOffset, lastStableOffset int64
//	            a transaction whose abort marker is in this segment
package segment
