// Package lifecycle takes a broker through its states at the active controller,
// as Kafka's BrokerLifecycleManager does: registered and fenced, in service,
// shutting down, and fenced again. While the broker runs, it reports the replicas
// that fail and the log ends that elections wait for, and gives up its partitions
// while a disk hangs.
//
// Every method may be called from any goroutine.
package lifecycle

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/cluster/tasks"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/diskhealth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Options configure a [Broker].
type Options struct {
	NodeID      int32
	Incarnation protocol.UUID
	// Settings are the node's static settings.
	Settings  *config.Settings
	Dirs      *datadir.Set
	Endpoints []metadata.Endpoint
	// LogEnds, if set, is the replicas' method of that name. It is called only
	// once the first change of metadata has been applied.
	LogEnds func() (ends []metadata.LogEnd, complete bool)
	// Disks, if set, says whether a log directory hangs. OnYield is called once in
	// each hang, when the broker has acted on the loss of its partitions.
	Disks     *diskhealth.Monitor
	OnYield   func()
	Session   *session.Session
	Loader    *loader.Loader
	Publisher *publisher.Publisher
	// Tasks is stopped if another process takes the broker's id.
	Tasks  *tasks.Group
	Logger zerolog.Logger
}

// Broker is one incarnation of a broker. Its life is Register, Start, and for a
// clean stop Drain and Leave. Until it has registered, those last two do nothing.
type Broker struct {
	options  Options
	epoch    atomic.Int64
	stopping atomic.Bool
	// failures are the failed replicas that the controller has yet to hear of.
	failures *watch.Value[[]active.FailedReplica]
	// endpoints are what the broker's registration should have.
	endpoints *watch.Value[[]metadata.Endpoint]
}

// New returns a broker that is not registered.
func New(options Options) *Broker {
	b := &Broker{options: options, failures: watch.New[[]active.FailedReplica](nil)}
	b.endpoints = watch.New(options.Endpoints)
	b.epoch.Store(-1)
	return b
}

// SetEndpoints has the broker's registration follow a change of its listeners, in the background.
func (b *Broker) SetEndpoints(endpoints []metadata.Endpoint) { b.endpoints.Store(endpoints) }

// BrokerEpoch returns the epoch of the broker's registration, or -1.
func (b *Broker) BrokerEpoch() int64 { return b.epoch.Load() }

// Start has the broker unfenced once it has acted on its registration, and keeps it in service.
func (b *Broker) Start() {
	group := b.options.Tasks
	group.Go(b.stepAsideWhileStuck)
	group.Go(b.yieldWhileHung)
	// The log ends go first, so that the entry that unfences the broker elects its leaders too.
	serve := sync.OnceFunc(func() { group.Go(b.stayInService) })
	if b.options.LogEnds != nil {
		group.Go(func(ctx context.Context) { b.reportLogEnds(ctx, serve) })
	} else {
		serve()
	}
}
