// Package cluster makes a process a member of the cluster: it runs Raft or
// follows those who do, carries requests to the active controller, and keeps
// the broker registered.
//
// Every node keeps one line to the active controller, even to itself, so a lone
// broker is a cluster of one on the same path. A node's life is [Open], Join,
// Serve, and for a clean stop Drain and Leave, then Close.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// minElectionTimeout keeps a tiny setting from making elections endless.
const minElectionTimeout = 50 * time.Millisecond

var errClosed = protocol.Errorf(kerr.RequestTimedOut, "the broker is shutting down")

// Options configure a [Node].
type Options struct {
	// Settings are the node's static settings.
	Settings *config.Settings
	// Voters maps the controllers' node ids to the addresses that Dial takes.
	Voters map[int32]string
	// Dial returns a connection whose other end is given to that node's ServeConn.
	Dial   func(ctx context.Context, address string) (net.Conn, error)
	Dirs   *datadir.Set
	NoSync bool
	// Endpoints are what a broker registers.
	Endpoints []metadata.Endpoint
	// LogEnds, if set, is the replicas' method of that name. It is called only on a
	// broker, and only once the first change of metadata has been applied.
	LogEnds func() (ends []metadata.LogEnd, complete bool)
	Logger  zerolog.Logger
}

// Node is one member. Its methods may be called from any goroutine.
type Node struct {
	options     Options
	self        config.Node
	incarnation protocol.UUID
	identity    *watch.Value[link.Identity]
	// voters is Options.Voters, or what has been discovered in its place.
	voters *watch.Value[map[int32]string]

	// loader is what has committed, and published what the broker has acted on.
	loader    *loader.Loader
	published *watch.Value[*metadata.Image]
	// quorum and controller are nil on a node that is only a broker.
	quorum     *quorum.Quorum
	controller *active.Controller
	// line is nil while there is no active controller to talk to.
	line *watch.Value[*link.Line]
	// obstacles says, meanwhile, what each controller last answered.
	obstacles atomic.Pointer[error]
	// admitted is the index that the node had to reach when it first attached, or 0 before.
	admitted *watch.Value[uint64]
	joined   atomic.Bool
	catchUps *watch.Rounds[struct{}]

	epoch            atomic.Int64
	stopping         atomic.Bool
	failures         *watch.Value[[]active.FailedReplica]
	producerIDWanted chan chan<- producerID

	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	mu     sync.Mutex
	served sync.WaitGroup
}

// Open loads the node's metadata log, if it is a controller. From then on it
// answers ServeConn, but seeks out nobody before Join.
func Open(options Options) (*Node, error) {
	n := &Node{
		options:          options,
		self:             options.Settings.Node(),
		incarnation:      protocol.NewUUID(),
		loader:           loader.New(),
		line:             watch.New[*link.Line](nil),
		admitted:         watch.New[uint64](0),
		failures:         watch.New[[]active.FailedReplica](nil),
		producerIDWanted: make(chan chan<- producerID),
	}
	n.published = watch.New(n.loader.Image())
	n.catchUps = watch.NewRounds(n.spawn, n.readIndex)
	n.epoch.Store(-1)
	if n.voters = watch.New(options.Voters); n.discovers() {
		n.voters.Store(nil)
	}
	n.ctx, n.stop = context.WithCancelCause(context.Background())

	identity := link.Identity{NodeID: n.self.ID, ClusterID: options.Dirs.ClusterID}
	if identity.ClusterID == "" {
		identity.ClusterID = n.self.ClusterID
	}
	// Controllers that lost everything can be given the old cluster id, but
	// their new log would name none of these partitions.
	if options.Dirs.HoldsPartitions() {
		identity.LogID = options.Dirs.LogID
	}
	n.identity = watch.New(identity)
	if !n.self.Controller {
		return n, nil
	}

	var err error
	n.quorum, err = quorum.Open(quorum.Options{
		NodeID:  n.self.ID,
		Dir:     options.Dirs.RaftDir,
		NoSync:  options.NoSync,
		Timeout: max(setting.ControllerQuorumElectionTimeoutMs.Get(options.Settings), minElectionTimeout),
		Loader:  n.loader,
		Dial:    n.dialMember,
		Fail:    n.stop,
		Logger:  options.Logger,
	})
	if err != nil {
		n.stop(err)
		return nil, err
	}
	identity.LogID = cmp.Or(n.quorum.LogID(), identity.LogID)
	n.identity.Store(identity)
	n.controller = active.New(active.Options{
		NodeID:    n.self.ID,
		Settings:  options.Settings,
		Voters:    options.Voters,
		Quorum:    n.quorum,
		Loader:    n.loader,
		ClusterID: func() string { return n.identity.Load().ClusterID },
		Logger:    options.Logger,
	})
	return n, nil
}

// Join finds or founds the cluster, and returns once a controller has its vote
// and a broker its registration. That ends the broker's previous incarnation,
// so others take over while it loads its logs.
func (n *Node) Join(ctx context.Context) error {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	if n.discovers() {
		if err := n.discover(ctx); err != nil {
			return err
		}
	}
	if n.quorum != nil {
		if err := n.takeSeat(ctx); err != nil {
			return err
		}
		n.tasks.Go(func() { n.quorum.Hurry(n.ctx) })
		n.tasks.Go(func() { n.controller.Run(n.ctx) })
	}
	n.tasks.Go(n.stayAttached)
	n.tasks.Go(n.supplyProducerIDs)
	index, err := n.admitted.Await(ctx, func(index uint64) bool { return index > 0 })
	if err != nil {
		return n.explainWait(err)
	}
	if n.self.Broker {
		if index, err = n.register(ctx); err != nil {
			return err
		}
	}
	n.joined.Store(true)
	return n.loader.Reach(ctx, index)
}

// ActiveController reports whether this node is the active controller.
func (n *Node) ActiveController() bool { return n.controller != nil && n.controller.Active() }

// Done is closed once the node has been closed, or has failed.
func (n *Node) Done() <-chan struct{} { return n.ctx.Done() }

// Err returns the failure that the node cannot survive, if there has been one.
func (n *Node) Err() error {
	if err := context.Cause(n.ctx); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// Disconnect cuts the node off from the cluster without a word, and fails the
// calls that are waiting.
func (n *Node) Disconnect() {
	n.mu.Lock()
	n.stop(errClosed) // under the lock, so that no connection is served after it
	n.mu.Unlock()
	if n.quorum != nil {
		n.quorum.Interrupt()
	}
}

// Close disconnects the node, joins its goroutines and closes its metadata log.
func (n *Node) Close() error {
	n.Disconnect()
	n.tasks.Wait()
	n.served.Wait()
	if n.quorum == nil {
		return nil
	}
	return n.quorum.Close()
}

// bound returns a context that also ends, with the same cause, when the node does.
func (n *Node) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unbind := context.AfterFunc(n.ctx, func() { cancel(context.Cause(n.ctx)) })
	return ctx, func() {
		unbind()
		cancel(nil)
	}
}
