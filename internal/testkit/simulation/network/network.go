// Package network is TCP in memory, for a [testing/synctest] bubble: connections
// that deliver in order after seeded delays, and links that drop packets for a while.
//
// As in TCP, what is dropped arrives late and is not lost, unless its sender has reset
// the connection meanwhile. Unlike TCP, a write never waits for its reader.
// Everything may be called from any goroutine of the bubble.
package network

import (
	"hash/fnv"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"
)

// maxBackoff is the longest wait before a dropped packet is sent again.
const maxBackoff = 8 * time.Second

// Network connects the processes of any number of hosts.
type Network struct {
	seed    uint64
	latency time.Duration

	// mu guards the processes, listeners and streams too.
	mu        sync.Mutex
	listeners map[netip.AddrPort]*listener
	streams   map[*stream]bool
	rules     map[*Rule]bool
	// dials counts the connections from each host to each address.
	dials    map[string]uint64
	lastPort uint16
}

// Rule matches packets by their source and their destination.
type Rule func(from, to netip.AddrPort) bool

// New returns a network whose packets take latency on average, and now and then far longer.
func New(seed uint64, latency time.Duration) *Network {
	return &Network{
		seed: seed, latency: latency,
		listeners: map[netip.AddrPort]*listener{}, streams: map[*stream]bool{}, rules: map[*Rule]bool{}, dials: map[string]uint64{},
	}
}

// Drop drops the packets that a rule matches, until heal is called.
func (n *Network) Drop(rule Rule) (heal func()) {
	n.changeRules(func() { n.rules[&rule] = true })
	return func() { n.changeRules(func() { delete(n.rules, &rule) }) }
}

func (n *Network) changeRules(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	for s := range n.streams {
		s.setDropped(n.drops(s.from, s.to))
	}
}

func (n *Network) drops(from, to netip.AddrPort) bool {
	for rule := range n.rules {
		if (*rule)(from, to) {
			return true
		}
	}
	return false
}

// nextConnection returns the source address of a new connection, and its dice. Those depend
// on the seed and on the earlier connections of the same route, and not on any other traffic.
func (n *Network) nextConnection(from netip.Addr, to netip.AddrPort) (netip.AddrPort, *rand.Rand) {
	const firstEphemeralPort = 1 << 15
	n.mu.Lock()
	defer n.mu.Unlock()
	route, hash := from.String()+" "+to.String(), fnv.New64a()
	_, _ = hash.Write([]byte(route)) // a hash never fails
	n.dials[route]++
	n.lastPort++
	return netip.AddrPortFrom(from, firstEphemeralPort|n.lastPort), rand.New(rand.NewPCG(n.seed, hash.Sum64()+n.dials[route]))
}

func (n *Network) delay(luck *rand.Rand) time.Duration {
	mean := n.latency
	if luck.IntN(200) == 0 {
		mean *= 30
	}
	return time.Duration(luck.ExpFloat64() * float64(mean))
}
