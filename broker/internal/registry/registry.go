// Package registry keeps a broker's schema registry in step with the topic
// _schemas, and writes to that topic. Package catalog has the state and the
// rules, and package rest the HTTP API.
//
// Only the partition's leader decides a change, and it appends the records only if
// it still leads in the same epoch and the log still ends where the decision saw it
// end. So no two decisions build on one state, and no id is given out twice. Other
// brokers forward their changes, and all follow the committed log from the leader.
//
// Nothing runs until the registry is first used, and no topic exists until it is first changed.
package registry

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/cluster"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/protocol"
)

// requestTimeout outlasts the replacement of a leader that has died, and ends before clients give up.
const requestTimeout = 25 * time.Second

// maxAdmitted bounds the requests whose bodies are in memory and being worked on.
const maxAdmitted = 8

// Options are the parts of a broker that its registry works with.
type Options struct {
	NodeID      int32
	Settings    func() *config.Settings
	Cluster     *cluster.Node
	Replicas    *replica.Set
	Coordinator *coordinator.Coordinator
	Guard       *auth.Guard
	Peers       *peer.Dialer
	Events      *events.Recorder
	Logger      zerolog.Logger
}

// Registry is one broker's registry. Its methods may be called from any goroutine.
type Registry struct {
	options Options
	empty   *catalog.State

	// latest is nil until the follower has started.
	latest atomic.Pointer[snapshot]
	// topic spares a validated Produce the search for _schemas.
	topic atomic.Pointer[topicInImage]
	// trouble is why the follower's last read failed, if it did.
	trouble atomic.Pointer[error]
	// ends asks another broker where the log ends.
	ends *watch.Rounds[endOrError]
	// appending is held, on the leader, from a final decision until its records have been applied.
	appending chan struct{}
	admitted  chan struct{}
	requests  Requests

	running context.Context
	mu      sync.Mutex
	closed  bool
	tasks   sync.WaitGroup
}

// position is a place in the log, as the leader of an epoch reported it.
type position struct {
	// TopicID is zero if there is no topic.
	TopicID     protocol.UUID
	LeaderEpoch int32
	Offset      int64
}

// snapshot is the state that the records before a position fold into.
type snapshot struct {
	*catalog.State
	position
	// replaced is closed once there is a later snapshot.
	replaced chan struct{}
}

// New returns a registry that works until running ends.
func New(running context.Context, options Options) *Registry {
	r := &Registry{options: options, empty: catalog.New(serde.Parse), appending: make(chan struct{}, 1), running: running}
	r.admitted = make(chan struct{}, maxAdmitted)
	r.ends = watch.NewRounds(r.spawn, r.askEnd)
	return r
}

// Close waits for the registry's goroutines, once the context given to [New] has ended.
func (r *Registry) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.tasks.Wait()
}

// Admit waits until few enough requests with a body are being served. The caller must call release when it is done.
func (r *Registry) Admit(ctx context.Context) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	select {
	case r.admitted <- struct{}{}:
		return func() { <-r.admitted }, nil
	case <-ctx.Done():
		return nil, catalog.Errorf(catalog.TimedOut, "The registry is busy with other requests, and has not begun this one")
	}
}

func (r *Registry) spawn(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.tasks.Go(work)
	}
}

func (r *Registry) image() *metadata.Image { return r.options.Cluster.Publisher.Image() }

// leadership says who leads the log, as one image has it.
type leadership struct {
	TopicID             protocol.UUID
	Leader, LeaderEpoch int32
}

func leadershipIn(image *metadata.Image) leadership {
	topic := image.Topic(protocol.SchemasTopic)
	if topic == nil {
		return leadership{Leader: metadata.NoLeader}
	}
	return leadership{topic.ID, topic.Partitions[0].Leader, topic.Partitions[0].LeaderEpoch}
}

func (l leadership) hasTopic() bool { return l.TopicID != protocol.UUID{} }

var errLeaderChanged = errors.New("its leader has changed")

// during returns a context that ends when a leadership does, so that nobody waits
// for a broker that has been replaced. Its cancel function must be called.
func (r *Registry) during(ctx context.Context, l leadership) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if _, err := r.options.Cluster.Publisher.Await(ctx, func(image *metadata.Image) bool { return leadershipIn(image) != l }); err == nil {
			cancel(errLeaderChanged)
		}
	})
	return ctx, func() {
		cancel(nil)
		watcher.Wait()
	}
}

// retry calls attempt until it succeeds, fails with a [catalog.Error], or has run out of time.
func (r *Registry) retry(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var reason error
	for backoff := (watch.Backoff{}); ; {
		err := attempt(ctx)
		if _, refused := errors.AsType[*catalog.Error](err); err == nil || refused {
			return err
		}
		// Nothing that comes later takes back that a write may have happened.
		if !errors.Is(reason, errUncertain) {
			reason = err
		}
		if r.running.Err() != nil || !watch.Sleep(ctx, backoff.Next()) {
			return unavailable(reason)
		}
	}
}

func unavailable(reason error) error {
	return catalog.Errorf(catalog.TimedOut, "The topic %s is not available: %v", protocol.SchemasTopic, reason)
}
