// Package cluster kills, restarts and starves a cluster of three processes under
// load, and checks that no record is lost or repeated.
//
//	compat-tests/run cluster [-short] [-run PATTERN]
//
// It prints how long writes stalled, and how long --brokers 3 takes to start.
// With -short it makes one round of kills in place of three.
package cluster
