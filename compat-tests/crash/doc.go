// Package crash kills a lone broker under real clients and checks that nothing is lost.
//
// kcat and the Java client each move 1 GB of text (16 MB with -short) through a
// consumer group, an idempotent producer outlives twenty kills, and the time
// and memory of a start are reported.
package crash
