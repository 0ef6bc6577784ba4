// Package recovery works out a log's segments and state from its files. It runs when the
// log opens, and again after a truncation.
//
// It reads only what the checkpoint does not describe, and rebuilds indexes and snapshots
// that are missing. Past the synced offset, the first bad batch is a torn write, and the log
// is cut there. Below that offset it changes no batch, and fails with a damage error instead.
// It can be interrupted and run again. Nothing else may write to the directory meanwhile.
package recovery
