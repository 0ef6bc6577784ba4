// Package api answers Kafka's requests. Each API has a file, which enters its
// row in the one table and holds its handler.
//
// A handler runs on the connection's goroutine and reads top to bottom:
// authorize, validate, call the domain, shape the reply. The byte slices of a
// request alias the connection's buffer, so what outlives the call is copied.
package api

import (
	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/advertise"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/cluster"
	"github.com/klamm/klamm/broker/internal/cluster/forwarding"
	"github.com/klamm/klamm/broker/internal/cluster/producerids"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/coordinators"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/fault"
	"github.com/klamm/klamm/broker/internal/fetch"
	"github.com/klamm/klamm/broker/internal/loglevel"
	"github.com/klamm/klamm/broker/internal/logmove"
	"github.com/klamm/klamm/broker/internal/mirror"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/broker/internal/sharefetch"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/internal/capacity"
)

// Node is the parts of a node that handlers work with. On a node that is only
// a controller, Replicas, Coordinator, Observer, Shares, Registry and Mirrors are nil.
type Node struct {
	NodeID int32
	// HTTPAddress is where the process serves HTTP, or empty.
	HTTPAddress string
	// Settings returns the broker's current settings, dynamic ones included.
	Settings    func() *config.Settings
	Metadata    *publisher.Publisher
	Forwarder   *forwarding.Forwarder
	ProducerIDs *producerids.Allocator
	// Cluster takes over other nodes' connections, and says whether this is the active controller.
	Cluster     *cluster.Node
	Replicas    *replica.Set
	Coordinator *coordinator.Coordinator
	Reconciler  *coordinators.Reconciler
	Observer    *observe.Observer
	Shares      *sharefetch.Service
	Registry    *registry.Registry
	Mirrors     *mirror.Service
	Peers       *peer.Dialer
	Guard       *auth.Guard
	Server      *server.Server
	Events      *events.Recorder
	Logger      zerolog.Logger
	LogLevels   *loglevel.Levels
	// Memory is the node's part of what the process may use.
	Memory capacity.Memory
	// Faults is nil unless the process was started with them.
	Faults *fault.Injector
	// Hidden is nil unless the cluster is a throwaway one.
	Hidden *HiddenTopics
}

// Handler serves one node's requests. It implements server.Handler.
type Handler struct {
	Node
	Traffic Traffic

	fetchSessions fetch.Sessions
	arrivals      advertise.Watch
	refusals      refusalLog
	logMoves      logmove.Queue
}

// NewHandler returns the handler for a node.
func NewHandler(node Node) *Handler {
	return &Handler{Node: node, fetchSessions: fetch.Sessions{MaxBytes: node.Memory.FetchSessions()}}
}
