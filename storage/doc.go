// Package storage keeps partition logs in Kafka's file formats.
//
// A [Store] owns the <topic>-<partition> directories under its log directories
// and ignores everything else there. A [Log] is a list of segments, of which the
// last takes the appends. Batches are stored as they are given. Indexes, leader
// epochs and producer state all follow from the batches, through one function
// that leader, follower, recovery and compaction share.
//
// # Durability
//
// An append that has returned survives the death of the process. It survives a
// power cut once [Log.DurableOffset] has passed it, which [Log.Sync] and
// [Log.BeginSync] bring about. The logs of one log directory share those syncs
// through a journal, which the next start replays into their segments before it
// opens any. After [Store.Close] the segments are complete by themselves.
//
// From time to time a log writes a
// checkpoint: it syncs everything, and records what its segments hold. Opening
// a log reads only what the checkpoint does not vouch for. A bad batch past the
// synced offset is a torn write, and is cut; one below it is a [DamageError],
// and the log stays offline and untouched until [Repair].
//
// A full disk fails the write and nothing else. Any other failed write, and any
// failed sync, takes the log offline, since the kernel may have dropped the data.
//
// # Concurrency
//
// Every method may be called from any goroutine. Readers do their I/O with no
// lock held, and nothing ever waits for a reader.
//
// This package is not part of the Go API that Klamm promises, which is broker and
// brokertest. It may change in any release.
package storage
