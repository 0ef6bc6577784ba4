// Package operations runs a cluster as an operator would, with no tool but klamm.
//
//	compat-tests/run operations [-short] [-run PATTERN]
//
// It secures three processes with TLS, SCRAM and ACLs, adds a fourth, balances,
// decommissions the first and restarts the rest in turn. No write of an idempotent
// producer may fail, be repeated or be lost meanwhile, and klamm events must show
// each step. Unless -short is given, klamm brokers is also run against Apache Kafka.
package operations
