// Package protocol holds the parts of Kafka's wire format that kmsg leaves
// out: request headers, record batches and their codecs, and errors that carry
// a Kafka error code.
//
// It does no I/O and imports nothing else of Klamm. No input makes it panic.
// Its functions may be called from any goroutine; a [Builder] or a
// [RecordReader] belongs to one goroutine at a time.
//
// This package is not part of the Go API that Klamm promises, which is broker and
// brokertest. It may change in any release.
package protocol
