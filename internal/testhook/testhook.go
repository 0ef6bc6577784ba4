// Package testhook reaches the single nodes of a running broker.Broker or
// brokertest.Cluster, to stop and restart them. It is a seam for this module
// alone, which keeps these calls out of the public API.
package testhook

import "context"

// Set is the nodes of one process, by node id. Its methods may be called from
// any goroutine.
type Set interface {
	// IDs returns every node's id, in the order of Addrs.
	IDs() []int32
	// Stop shuts a node down as SIGTERM would, handing its leadership over first.
	Stop(id int32) error
	// Kill ends a node as kill -9 would: it tells nobody, and its next start is unclean.
	Kill(id int32) error
	// Restart starts stopped nodes together, on their old ports and
	// directories, and returns once they all serve clients.
	Restart(ctx context.Context, ids ...int32) error
	// ActiveController returns the running node that leads the controllers, if any.
	ActiveController() (id int32, ok bool)
}

// Of returns the nodes of a *broker.Broker or a *brokertest.Cluster. Package
// broker sets it.
var Of func(running any) Set
