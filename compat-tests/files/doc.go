// Package files exchanges data directories with Apache Kafka, and fills a real disk.
//
// Kafka's DumpLogSegments reads what Klamm wrote, and Klamm imports what Kafka
// wrote; without -short, from Kafka 3 as well. The disk is a tmpfs in a mount
// namespace of the test's own, which needs unshare(1) and user namespaces.
package files
