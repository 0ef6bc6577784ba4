// Older tools gave half of all certificates a negative serial number, which Java
// accepts. Without this, crypto/tls refuses a peer that shows one, even as its root.
//
//go:debug x509negativeserial=1

package main
