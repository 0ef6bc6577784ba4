// Package tools runs Kafka's command-line tools against Klamm and against Apache
// Kafka, and compares what they print.
//
// Both are clusters of two nodes with ACLs on. The tools are the unmodified
// classes behind Kafka's scripts, all called in one JVM.
package tools
