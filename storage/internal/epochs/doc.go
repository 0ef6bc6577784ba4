// Package epochs holds a log's history of leader epochs, by which a follower finds where
// its log and the leader's diverge. It does no I/O, and a [History] has no lock.
//
// The file is Kafka's leader-epoch-checkpoint, which is text with one item on each line:
//
//	0                    the version
//	<count>
//	<epoch> <offset>     count times
package epochs
