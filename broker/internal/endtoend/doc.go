// Package endtoend holds the tests that start a whole broker. They share one
// package because each test binary that has a broker in it takes seconds to link.
//
// A file's name starts with its area, and AREA_fixture_test.go has what only that
// area needs. What all areas share is in harness_test.go.
//
//	api       requests that the broker answers from metadata: topics, settings, ACLs, quotas
//	cluster   nodes that run as separate processes would: forming, failover, restarts
//	faults    the faults that users can inject, and a random workload under them
//	groups    consumer groups and their offsets
//	import    importing a Kafka's data directory
//	observe   what the history for the doctor costs
//	peer      connections between nodes
//	replica   Produce, Fetch, ListOffsets and replication
//	sasl, tls logins and certificates
//	server    limits on connections
//	share     share groups
//	txn       transactions, also through power cuts
//	upgrade   data directories that earlier releases wrote
//	web       the HTTP API
//
// A test begins with t.Parallel, unless it measures or changes the whole process.
package endtoend
