// Package cluster is what every node does as a member of a cluster, whatever its
// roles. What the active controller does for the others is package
// controller/active, and the rules that it decides by are package controller.
//
// This package only starts and stops the parts, each a package below it:
//
//   - bootstrap: what a format has said of the node's first start
//   - membership: which cluster the node belongs to; finding or founding the quorum
//   - quorum: Raft, on a controller
//   - loader: the committed metadata
//   - publisher: the metadata that the node has acted on, and serves from
//   - session: staying attached to the active controller, over package link
//   - forwarding: admin requests to the active controller
//   - lifecycle: a broker's registration, unfencing and controlled shutdown
//   - producerids: a broker's block of producer ids
//
// A lone broker is a cluster of one on the same path. A node's life is [Open],
// Join, Serve, and for a clean stop Lifecycle.Drain and Leave, then Close.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/cluster/bootstrap"
	"github.com/klamm/klamm/broker/internal/cluster/forwarding"
	"github.com/klamm/klamm/broker/internal/cluster/lifecycle"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/membership"
	"github.com/klamm/klamm/broker/internal/cluster/producerids"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/cluster/tasks"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/diskhealth"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

var errClosed = protocol.Errorf(kerr.RequestTimedOut, "the broker is shutting down")

// Options configure a [Node].
type Options struct {
	// Settings are the node's static settings.
	Settings *config.Settings
	// Voters maps the controllers' node ids to the addresses that Dial takes.
	Voters map[int32]string
	// Dial returns a connection whose other end is given to that node's ServeConn.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// DialTCP is as in [active.Options].
	DialTCP func(ctx context.Context, address string) (net.Conn, error)
	Dirs    *datadir.Set
	NoSync  bool
	// Disks, if set, watches over Dirs. OnYield is as in [lifecycle.Options].
	Disks   *diskhealth.Monitor
	OnYield func()
	// Quotas, if set, is what the active controller counts clients' changes against.
	Quotas *auth.Quotas
	// Endpoints are what a broker registers.
	Endpoints []metadata.Endpoint
	// LogEnds, if set, is the replicas' method of that name. It is called only on a
	// broker, and only once the first change of metadata has been applied.
	LogEnds func() (ends []metadata.LogEnd, complete bool)
	Events  *events.Recorder
	Logger  zerolog.Logger
}

// Node is one member. Its methods may be called from any goroutine. Other
// packages are given the exported part that they use, not the node.
type Node struct {
	Publisher   *publisher.Publisher
	Forwarder   *forwarding.Forwarder
	Lifecycle   *lifecycle.Broker
	ProducerIDs *producerids.Allocator

	self       config.Node
	tasks      *tasks.Group
	loader     *loader.Loader
	membership *membership.Membership
	session    *session.Session
	// controller is nil on a node that is only a broker.
	controller *active.Controller
}

// Open loads the node's metadata log, if it is a controller. From then on it
// answers ServeConn, but seeks out nobody before Join.
func Open(options Options) (_ *Node, err error) {
	plan, err := bootstrap.Read(options.Dirs)
	if err != nil {
		return nil, err
	}
	n := &Node{self: options.Settings.Node(), tasks: tasks.NewGroup(), loader: loader.New()}
	disk := options.Dirs.Disk
	if options.Disks != nil {
		disk = options.Disks.Wrap(disk)
	}
	n.membership, err = membership.Open(membership.Options{
		Settings: options.Settings, Voters: options.Voters, Dial: n.dialer(options.Dial), Dirs: options.Dirs,
		Bootstrap: plan, Disk: disk, NoSync: options.NoSync, Loader: n.loader, Fail: n.tasks.Stop, Logger: options.Logger,
	})
	if err != nil {
		n.tasks.Stop(err)
		return nil, err
	}
	if n.self.Controller {
		n.controller = active.New(active.Options{
			NodeID: n.self.ID, Settings: options.Settings, Voters: options.Voters, Quorum: n.membership.Quorum(), Loader: n.loader,
			FirstRecords: plan.Records(), Probe: n.membership.Probe, DialTCP: options.DialTCP, Quotas: options.Quotas,
			ClusterID: func() string { return n.membership.Identity().ClusterID }, Events: options.Events, Logger: options.Logger,
		})
		n.tasks.Go(func(ctx context.Context) { n.pauseRaftWhileHung(ctx, options.Disks) })
	}
	incarnation := protocol.NewUUID()
	n.Publisher = publisher.New(n.loader, n.tasks)
	n.session = session.New(session.Options{
		Settings: options.Settings, Incarnation: incarnation, DirectoryID: options.Dirs.ID,
		Membership: n.membership, Loader: n.loader, Publisher: n.Publisher, Tasks: n.tasks, Logger: options.Logger,
	})
	n.Forwarder = forwarding.New(forwarding.Options{Session: n.session, Publisher: n.Publisher, IsOnlyController: n.isOnlyController, Tasks: n.tasks})
	n.Lifecycle = lifecycle.New(lifecycle.Options{
		NodeID: n.self.ID, Incarnation: incarnation, Settings: options.Settings, Dirs: options.Dirs, Endpoints: options.Endpoints,
		Disks: options.Disks, OnYield: options.OnYield,
		LogEnds: options.LogEnds, Session: n.session, Loader: n.loader, Publisher: n.Publisher, Tasks: n.tasks, Logger: options.Logger,
	})
	n.ProducerIDs = producerids.Start(producerids.Options{NodeID: n.self.ID, BrokerEpoch: n.Lifecycle.BrokerEpoch, Forwarder: n.Forwarder, Tasks: n.tasks})
	return n, nil
}

// Join finds or founds the cluster, and returns once a controller is a member of Raft
// and a broker its registration.
func (n *Node) Join(ctx context.Context) error {
	ctx, cancel := n.tasks.Bind(ctx)
	defer cancel()
	if err := n.membership.Establish(ctx); err != nil {
		return err
	}
	if n.self.Controller {
		n.tasks.Go(n.membership.Quorum().Hurry)
		n.tasks.Go(n.controller.Run)
	}
	index, err := n.session.Start(ctx)
	if err == nil && n.self.Broker {
		index, err = n.Lifecycle.Register(ctx)
	}
	if err != nil {
		return err
	}
	n.session.Confirm()
	return n.loader.Reach(ctx, index)
}

// Serve has apply called with every change, one at a time and before Publisher
// shows it. The first leads from the empty image to one that holds the broker's
// registration. Serve returns once the broker has been unfenced.
func (n *Node) Serve(ctx context.Context, apply func(metadata.Change)) error {
	n.tasks.Go(func(ctx context.Context) {
		if err := n.Publisher.Run(ctx, apply); err != nil {
			n.tasks.Stop(fmt.Errorf("node %d %w", n.self.ID, err))
		}
	})
	if n.self.Broker {
		n.Lifecycle.Start()
	}
	_, err := n.Publisher.Await(ctx, func(image *metadata.Image) bool {
		broker := image.Broker(n.self.ID)
		return image.Index() > 0 && (!n.self.Broker || broker != nil && !broker.Fenced)
	})
	return err
}

// ActiveController reports whether this node is the active controller.
func (n *Node) ActiveController() bool { return n.controller != nil && n.controller.Active() }

// HasController reports whether the node is in a session with the active controller.
func (n *Node) HasController() bool {
	client, _ := n.session.Watch()
	return client != nil
}

// ControllerCounts returns nil on a node that is only a broker.
func (n *Node) ControllerCounts() *active.Counts {
	if n.controller == nil {
		return nil
	}
	return n.controller.Counts()
}

// Controllers maps the node ids of Raft's members, as far as this node knows them, to their addresses.
func (n *Node) Controllers() map[int32]string {
	if n.self.Controller {
		return n.membership.Members()
	}
	if members := n.session.Members(); members != nil {
		return members
	}
	return n.membership.Voters()
}

func (n *Node) isOnlyController() bool {
	return n.ActiveController() && len(n.membership.Quorum().Members()) == 1
}

// Leave has a drained broker fenced, and an active controller replaced, so that
// the others need not find out for themselves.
func (n *Node) Leave(ctx context.Context) error {
	if err := n.Lifecycle.Leave(ctx); err != nil || n.controller == nil {
		return err
	}
	if err := n.controller.HandOver(ctx); err != nil {
		return fmt.Errorf("handing over the controller's leadership: %w", err)
	}
	return nil
}

// Done is closed once the node has been closed, or has failed.
func (n *Node) Done() <-chan struct{} { return n.tasks.Context().Done() }

// Err returns the failure that the node cannot survive, if there has been one.
func (n *Node) Err() error {
	if err := context.Cause(n.tasks.Context()); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// Disconnect cuts the node off from the cluster without a word, and fails the
// calls that are waiting.
func (n *Node) Disconnect() {
	n.tasks.Stop(errClosed)
	if n.self.Controller {
		n.membership.Quorum().Interrupt()
	}
}

// Close disconnects the node, joins its goroutines and closes its metadata log.
func (n *Node) Close() error {
	n.Disconnect()
	n.tasks.Wait()
	if !n.self.Controller {
		return nil
	}
	return n.membership.Quorum().Close()
}
