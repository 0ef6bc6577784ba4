// Package rig starts what the suites test, as processes on loopback: Klamm,
// built from this checkout, and Apache Kafka and other Java programs, from
// Maven. Downloads are kept in the user's cache directory. Whatever a test
// starts ends with that test, and a failed test shows the end of each log.
//
// The rig runs on Linux.
package rig
