package node

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/cluster"
	"github.com/klamm/klamm/broker/internal/cluster/forwarding"
	"github.com/klamm/klamm/broker/internal/cluster/lifecycle"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/coordinators"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/diskhealth"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/fault"
	"github.com/klamm/klamm/broker/internal/loglevel"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/broker/internal/sharefetch"
	"github.com/klamm/klamm/internal/capacity"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/testhook"
)

// node is one run of one node. Its parts are made in the order of the fields,
// by bind, open and start; close takes down whichever of them exist.
type node struct {
	static    *config.Settings
	current   atomic.Pointer[config.Settings]
	self      config.Node
	memory    capacity.Memory
	noSync    bool
	machine   testhook.Machine
	logger    zerolog.Logger
	logLevels *loglevel.Levels
	// fail reports what a node that serves clients cannot survive.
	fail   func(nodeID int32, err error)
	faults *fault.Injector
	hidden *api.HiddenTopics
	// httpAddress is the process's.
	httpAddress string

	events *events.Recorder
	guard  *auth.Guard
	server *server.Server
	dirs   *datadir.Set
	disks  *diskhealth.Monitor
	// endpoints returns the addresses that the broker is to be registered with.
	endpoints func() []metadata.Endpoint
	// relistening is held while the listeners follow the settings. rebinding says that a task is trying that again.
	relistening sync.Mutex
	rebinding   atomic.Bool

	peers        *peer.Dialer
	cluster      *cluster.Node
	stopInMemory func()

	replicas *replica.Set
	host     *coordinators.Host
	shares   *sharefetch.Service
	registry *registry.Registry
	mirrors  *mirror.Service
	observer *observe.Observer
	// handler is nil until the node serves clients.
	handler atomic.Pointer[api.Handler]
	// recovered says that the logs that the start found have all been opened, or have failed.
	recovered atomic.Bool
	// rejoined says that the node has been seen back in sync since its start.
	rejoined atomic.Bool
	// stopRecorded says that its graceful stop has been recorded.
	stopRecorded atomic.Bool

	// running ends when the node begins to stop, which then waits for tasks.
	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

func (n *node) settings() *config.Settings { return n.current.Load() }

// bind claims a node's ports and directories.
func (p *Process) bind(settings *config.Settings) (_ *node, err error) {
	settings = sizedFor(settings, p.nodeMemory())
	n := &node{static: settings, self: settings.Node(), noSync: p.options.NoSync, logLevels: p.logLevels, fail: p.fail, faults: p.faults, hidden: p.hidden}
	n.memory = p.nodeMemory()
	n.current.Store(settings)
	n.endpoints = func() []metadata.Endpoint { return p.endpoints(n) }
	n.machine = p.options.Machines(n.self.ID)
	if p.options.Size > 1 {
		n.logLevels = loglevel.New(p.options.Logger.With().Int32("node", n.self.ID).Logger())
	}
	n.logger = n.logLevels.Logger(loglevel.Root)
	n.events = n.newRecorder()
	if n.guard, err = auth.NewGuard(settings, n.logger); err != nil {
		return nil, err
	}
	// Ports come first, so that a start that finds them taken leaves no directory behind.
	if n.server, err = server.Listen(server.Options{
		Settings: n.settings, Events: n.events, Budget: p.budget, Logger: n.logLevels.Logger(loglevel.Network),
		Listen: n.machine.Listen, FreePort: p.freePort, AdmitConnection: n.guard.Quotas.AdmitConnection,
	}); err != nil {
		return nil, err
	}
	n.dirs, err = datadir.Open(datadir.Options{
		Disk:        n.machine.Disk,
		Dirs:        n.self.LogDirs,
		MetadataDir: n.self.MetadataDir,
		NodeID:      n.self.ID,
		ClusterID:   n.self.ClusterID,
		NoSync:      n.noSync,
	})
	if err != nil {
		n.server.Close()
		return nil, err
	}
	if err := n.monitorDisks(); err != nil {
		n.server.Close()
		return nil, errors.Join(err, n.dirs.Close())
	}
	n.running, n.stop = context.WithCancel(context.Background())
	return n, nil
}

// open loads the metadata log and lets other nodes reach it.
func (n *node) open(p *Process) (err error) {
	n.httpAddress = p.HTTPAddr()
	n.peers, err = peer.NewDialer(peer.Options{Settings: n.static, Dial: p.dialer(n), Stores: n.server.Stores(), Image: func() *metadata.Image { return n.cluster.Publisher.Committed() }})
	if err != nil {
		return err
	}
	dial := n.peers.Controller
	inMemory := n.self.ControllerListener == ""
	if inMemory {
		dial = p.memory.Dial
	}
	// The broker asks to be unfenced once it has first reported its log ends.
	awaitRecovery := sync.OnceFunc(n.delayUnfencing)
	n.cluster, err = cluster.Open(cluster.Options{
		Events:   n.events,
		Settings: n.static,
		Voters:   p.voters,
		Dial:     dial,
		DialTCP:  n.machine.Dial,
		Dirs:     n.dirs,
		NoSync:   n.noSync,
		Disks:    n.disks,
		// A client would wait out its timeout for a request that is stuck in a hung write.
		OnYield:   n.server.DropClients,
		Quotas:    n.guard.Quotas,
		Endpoints: n.endpoints(),
		LogEnds: func() ([]metadata.LogEnd, bool) {
			awaitRecovery()
			return n.replicas.LogEnds()
		},
		Logger: n.logLevels.Logger(loglevel.Controller),
	})
	if err != nil {
		return err
	}
	if inMemory {
		n.stopInMemory = p.memory.Listen(p.voters[n.self.ID], n.cluster.ServeConn)
	} else {
		n.server.ServeControllers(api.NewHandler(n.parts()))
	}
	return nil
}

// replicaController implements replica.Controller.
type replicaController struct {
	*publisher.Publisher
	*forwarding.Forwarder
	*lifecycle.Broker
}

// start joins the cluster, loads the logs, and returns once the node is unfenced.
func (n *node) start(ctx context.Context, p *Process) (err error) {
	if err := n.join(ctx); err != nil {
		return err
	}
	if n.self.Broker {
		n.replicas, err = replica.Open(replica.Options{
			NodeID:     n.self.ID,
			Settings:   n.settings,
			Dirs:       n.self.LogDirs,
			NoSync:     n.noSync,
			FS:         n.disks.Wrap(n.machine.PartitionDisk),
			Disks:      n.disks,
			Controller: replicaController{n.cluster.Publisher, n.cluster.Forwarder, n.cluster.Lifecycle},
			Peers:      n.peers,
			Logger:     n.logLevels.Logger(loglevel.Logs),
			Held:       n.held(),
			OnChange:   func(change metadata.Change) { n.host.Apply(change) },
			OnLeadership: func(partition *replica.Partition, leaderEpoch int32, leading bool) {
				n.host.Lead(partition, leaderEpoch, leading)
			},
		})
		if err != nil {
			return err
		}
		n.host = coordinators.New(coordinators.Options{
			Events:      n.events,
			NoSync:      n.noSync,
			NodeID:      n.self.ID,
			Settings:    n.settings,
			ProducerIDs: n.cluster.ProducerIDs,
			Replicas:    n.replicas,
			Peers:       n.peers,
			Logger:      n.logLevels.Logger(loglevel.Coordinator),
		})
		n.shares = sharefetch.New(n.running, sharefetch.Options{
			NodeID:    n.self.ID,
			Settings:  n.settings,
			Replicas:  n.replicas,
			Metadata:  n.cluster.Publisher,
			Forwarder: n.cluster.Forwarder,
			States:    n.host.ShareStates,
			Peers:     n.peers,
			Logger:    n.logLevels.Logger(loglevel.Coordinator),
		})
		n.registry = registry.New(n.running, registry.Options{
			NodeID:      n.self.ID,
			Settings:    n.settings,
			Cluster:     n.cluster,
			Events:      n.events,
			Replicas:    n.replicas,
			Coordinator: n.host.Coordinator,
			Guard:       n.guard,
			Peers:       n.peers,
			Logger:      n.logger,
		})
		n.mirrors = n.newMirrors(p)
		n.observer = observe.Start(observe.Options{
			NodeID:      n.self.ID,
			Quorum:      n.cluster,
			Settings:    n.settings,
			Replicas:    n.replicas,
			Coordinator: n.host.Coordinator,
			Guard:       n.guard,
			Peers:       n.peers,
			Logger:      n.logger,
		})
	}
	n.disks.KeepReserves(n.reserveBytes)
	return n.cluster.Serve(ctx, n.apply)
}

func (n *node) join(ctx context.Context) error {
	if !n.self.Broker {
		return n.cluster.Join(ctx)
	}
	key := setting.InitialBrokerRegistrationTimeoutMs
	timeout := key.Get(n.static)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("broker %d could not join its cluster in %v (%s)", n.self.ID, timeout, key))
	defer cancel()
	return n.cluster.Join(ctx)
}

// apply passes a change of metadata to each part, before any request can see it.
func (n *node) apply(change metadata.Change) {
	n.guard.Apply(change)
	n.handOverEventsIfRemoved(change)
	if len(change.Topics) > 0 {
		n.disks.ReviewReserves()
	}
	if change.BrokerConfigs {
		settings, err := n.static.WithDynamic(
			change.New.Configs(kmsg.ConfigResourceTypeBroker, ""),
			change.New.Configs(kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(n.self.ID)))).Filled()
		if err != nil {
			n.logger.Error().Err(err).Msg("an altered setting cannot be filled in, and is left out")
		}
		n.current.Store(settings)
		if n.self.Broker {
			n.followListeners()
		}
	}
	if n.self.Broker {
		n.replicas.Apply(change)
		n.mirrors.Apply(change)
		if n.faults != nil && len(n.faults.Held()) > 0 {
			// A new partition, or a change that was under way, may have put a held follower in an ISR.
			n.replicas.ReviewFollowers()
		}
	}
}

func (n *node) isServingIn(image *metadata.Image) bool {
	broker := image.Broker(n.self.ID)
	return !n.self.Broker || broker != nil && broker.Epoch == n.cluster.Lifecycle.BrokerEpoch() && !broker.Fenced
}

// parts returns what exists so far. The controller listener's handler is made before there are replicas.
func (n *node) parts() api.Node {
	parts := api.Node{
		NodeID:      n.self.ID,
		HTTPAddress: n.httpAddress,
		Settings:    n.settings,
		Metadata:    n.cluster.Publisher,
		Forwarder:   n.cluster.Forwarder,
		ProducerIDs: n.cluster.ProducerIDs,
		Cluster:     n.cluster,
		Replicas:    n.replicas,
		Registry:    n.registry,
		Mirrors:     n.mirrors,
		Peers:       n.peers,
		Guard:       n.guard,
		Server:      n.server,
		Events:      n.events,
		Memory:      n.memory,
		Faults:      n.faults,
		Hidden:      n.hidden,
		Logger:      n.logLevels.Logger(loglevel.Requests),
		LogLevels:   n.logLevels,
	}
	if n.host != nil {
		parts.Reconciler = n.host.Reconciler
		parts.Coordinator, parts.Observer, parts.Shares = n.host.Coordinator, n.observer, n.shares
	}
	return parts
}

func (n *node) serveClients() {
	handler := api.NewHandler(n.parts())
	n.server.ServeClients(handler)
	n.handler.Store(handler)
	n.tasks.Go(func() {
		<-n.cluster.Done()
		if err := n.cluster.Err(); err != nil {
			n.fail(n.self.ID, err)
		}
	})
}
