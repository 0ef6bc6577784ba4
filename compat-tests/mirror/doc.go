// Package mirror copies real Kafka clusters with klamm mirror, promotes the copies, and moves applications across.
//
//	compat-tests/run mirror [-run PATTERN]
//
// TestThreeBrokers mirrors three Kafka brokers to three of Klamm under transactional and compacted
// traffic, with kills and leader moves on both sides, and moves a Kafka Streams job and a Java consumer.
// TestOneBroker has TLS with SCRAM and ACLs, a re-created topic, and the way back that docs/moving.md
// describes. TestKafka28 has the oldest source that a mirror takes.
package mirror
