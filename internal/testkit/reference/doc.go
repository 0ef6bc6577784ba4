// Package reference holds Klamm's answers against Apache Kafka's. It plays
// scripts of requests to a cluster of either kind, and compares the decoded
// replies, field by field, with those that Kafka gave. Only tests import it.
//
// The scripts are the files under scripts/, with Kafka's replies recorded
// between their lines; scripts/README.md describes the language. This package's
// tests replay them to Klamm. compat-tests/reference plays them to real Kafka
// too, and is the only writer of recordings.
//
// Every play names its own topics, groups and transactions, so a [Cluster] takes
// any number of plays at once.
package reference
