// Package reference plays the same requests to Apache Kafka and to Klamm and
// compares the replies.
//
//	compat-tests/run reference                         everything
//	compat-tests/run reference -short                  fewer generated scripts
//	compat-tests/run reference -run Kafka/single/fetch -record
//	compat-tests/run reference -run Generated -seed 17
//
// The scripts and their language are in internal/testkit/reference/scripts.
package reference
