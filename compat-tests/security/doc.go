// Package security holds key stores, their renewal and OAuth keys against Kafka, and gives a broker oversized input.
//
// The test of oversized input reports the process's peak of resident memory. The
// others need Java 17 and OpenSSL 3.
package security
