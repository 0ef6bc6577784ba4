package rig

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

var portsGiven sync.Map

// FreeAddress returns a loopback HOST:PORT that nothing listens on. The port is
// below the kernel's ephemeral range, so that no client can happen to take it
// while its server is down for a restart.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(10_000+rand.IntN(19_000)))
		if _, given := portsGiven.LoadOrStore(address, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
	t.Fatal("found no free port on loopback")
	return ""
}
