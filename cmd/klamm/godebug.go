// Older tools gave half of all certificates a negative serial number, which Java
// accepts. Without this, crypto/x509 refuses one, in a store or from a peer. go.mod
// says the same, but "go install" with a version does not heed it.
//
//go:debug x509negativeserial=1

package main
