// Package bench measures Klamm beside Apache Kafka, kfake and a floor, and as its load grows.
//
//	compat-tests/run bench [-rounds N] [-only NAMES] [-before PATH] [-chart FILE] [-turn DURATION] [-pprof HOST:PORT] [-backlog MB] [-run PATTERN]
//
// The servers take short turns at each workload, and a ratio is the median of
// the ratios within each round, since absolute figures drift. The tests print
// tables, and mark each ratio that misses its target. Run them on a machine that
// does nothing else.
//
// TestDurability runs Klamm with its default settings, under which it syncs before
// it acknowledges, and fails if it misses a target. The other tests run it with
// klamm.sync.acks=false, as durable as Kafka, and fail only on a wrong answer.
// There are five exceptions. TestRegistry holds the schema registry to its targets,
// TestGrowth bounds how costs grow with ten times the size, TestMetrics bounds
// what the metrics cost a Produce, TestMirror holds a mirror against MirrorMaker, and
// TestContention fails if requests for different partitions wait for the same lock.
//
// With -before, an earlier klamm binary takes turns too, in TestCompare and
// TestDurability/default, and a row fails if it has become over 5% worse.
package bench
