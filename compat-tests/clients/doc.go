// Package clients runs one set of user scenarios with each of ten Kafka clients.
//
//	compat-tests/run clients [-short] [-kafka] [-run /CLIENT/SCENARIO]
//
// A scenario gives a client a job, and checks the outcome with franz-go. A
// client in another language is a small program that takes the job as JSON and
// prints what it receives. With -kafka the same scenarios run on Apache Kafka,
// which tells a fault of Klamm's from one of a client's; there kcat's SCRAM
// fails, on a nonce that Klamm forgives. With -short, six of the clients run.
package clients
