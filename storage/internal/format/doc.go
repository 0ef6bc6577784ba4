// Package format holds what all of a log's files have in common: their names, big-endian
// numbers, and the header that a snapshot, a checkpoint and the watermarks begin with.
//
//	version int16, crc uint32 (Castagnoli, of the body), body
//
// It does no I/O, and its functions may be called from any goroutine.
package format
