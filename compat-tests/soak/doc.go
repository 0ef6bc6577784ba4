// Package soak has clients, topics, groups and transactions come and go on three
// processes, and checks that memory, goroutines and open files level off.
//
//	compat-tests/run soak [-short] [-duration D] [-profiles DIR]
//
// It runs for 30 minutes, or for one with -short, on about a quarter of a core.
// It prints each broker's medians by period. The first half is for warming up,
// since a broker keeps up to 15 minutes of history; the last quarter is held
// against the third. -profiles saves heap and goroutine profiles at the middle
// and the end, for go tool pprof -base.
package soak
