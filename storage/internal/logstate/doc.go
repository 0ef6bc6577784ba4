// Package logstate derives from a log's batches all that is not in them: indexes, leader
// epochs and producer state. [State.Track] is the only way in which those advance, so a
// leader, its followers, a recovery and a compaction cannot come to differ.
//
// It does no I/O and has no file of its own. A State has no lock; its log guards it.
package logstate
