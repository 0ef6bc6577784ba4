// Package advertise deals with the commonest local failure: a client that finds a
// broker, and is then told an address that it cannot reach. It recognizes
// clients that arrive through a container's published port, and notices clients
// that never follow the address they are given.
//
// Everything here may be called from any goroutine.
package advertise

import (
	"net/netip"
	"slices"
	"sync"
)

// ThroughPublishedPort reports whether a peer is a client on the host of this
// container. Container engines relay such connections from the gateway's address.
func ThroughPublishedPort(peer netip.Addr) bool {
	return !peer.IsLoopback() && slices.Contains(gateways(), peer.Unmap().WithZone(""))
}

var gateways = sync.OnceValue(containerGateways)
