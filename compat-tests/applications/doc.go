// Package applications runs Kafka Streams, Kafka Connect, MirrorMaker 2 and Java's newer consumers.
//
// Each comes unchanged from its Maven artifact. The tests feed it, kill it or a
// broker under it, and check every record of what it wrote.
package applications
