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
// a log reads only what the checkpoint does not describe. A bad batch past the
// synced offset is a torn write, and is cut; one below it is damage,
// and the log stays offline and untouched until it is repaired (package inspect).
//
// A full disk fails the write and nothing else. Any other failed write, and any
// failed sync, takes the log offline, since the kernel may have dropped the data.
//
// # Concurrency
//
// Every method may be called from any goroutine. Readers do their I/O with no
// lock held, and nothing ever waits for a reader. A read takes a context, and gives
// up when that ends, before its next access to a file.
//
// # Parts
//
// File formats and the rules that need no open log are in the packages under internal,
// each of which opens with its byte layouts. This package has the locks and the order of
// events. A Log appends, reads, truncates and applies retention itself. The rest is done
// by types that share its logCore: durability syncs, checkpointer takes checkpoints,
// cleaner compacts, searcher uses the indexes, and move carries it to another directory.
//
// This package is not part of the Go API that Klamm promises, which is broker and
// brokertest. It may change in any release.
package storage
