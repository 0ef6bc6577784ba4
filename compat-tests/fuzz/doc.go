// Package fuzz gives each fuzz target of the broker's parsers a run of its own.
//
//	compat-tests/run fuzz [-duration D] [-parallel N] [-run Fuzz/storage]
//
// A run lasts ten minutes, or two seconds with -short, on one worker. An input
// that fails is left in its package's testdata, where go test finds it from then on.
package fuzz
