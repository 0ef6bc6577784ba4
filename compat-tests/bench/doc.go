// Package bench measures Klamm beside Apache Kafka, kfake and a floor, and as its load grows.
//
//	compat-tests/run bench [-rounds N] [-only NAMES] [-chart FILE] [-run PATTERN]
//
// The servers take short turns at each workload, and a ratio is the median of
// the ratios within each round, since absolute figures drift. The tests fail on
// a wrong answer and never on a time: they print tables, and mark each ratio
// that misses its target. Run them on a machine that does nothing else.
package bench
