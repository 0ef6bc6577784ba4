package shard

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/protocol"
)

// loadPatience is how long a request waits for a shard that is loading. Older
// clients mishandle COORDINATOR_LOAD_IN_PROGRESS, so it is a last resort.
const loadPatience = 3 * time.Second

// Options configure a [Set].
type Options struct {
	// Topic names the internal topic, for messages.
	Topic  string
	Logger zerolog.Logger
	// CommitTimeout bounds a reply's wait for the high watermark.
	CommitTimeout func() time.Duration
	// Codec, if set, says how a new shard is to compress what it writes.
	Codec func() protocol.Codec
	// Rebalances, if set, is where the shards' groups count theirs.
	Rebalances *rebalance.Counts
}

// Set holds the shards of one internal topic that a broker leads.
type Set[S State] struct {
	options    Options
	newState   func(*Shard) S
	loadSlots  chan struct{}
	goroutines sync.WaitGroup

	// mu may be taken under a shard's lock, so no state is called while it is held.
	mu     sync.RWMutex
	shards map[int32]*Shard // nil once closed
}

// NewSet returns a set that leads nothing yet. newState returns the state of
// an empty log, and should be cheap: most shards stay empty.
func NewSet[S State](options Options, newState func(*Shard) S) *Set[S] {
	return &Set[S]{
		options:   options,
		newState:  newState,
		loadSlots: make(chan struct{}, concurrentLoads),
		shards:    map[int32]*Shard{},
	}
}

// Lead begins to load a partition's shard, in place of any earlier one. It
// does not block.
func (set *Set[S]) Lead(partition, leaderEpoch int32, log Log) {
	bounds, err := log.Bounds()
	set.mu.Lock()
	s := set.replace(partition, leaderEpoch, log)
	empty := err == nil && bounds.Start == bounds.End
	if s != nil && !empty {
		set.startLoad(s, 0)
	}
	set.mu.Unlock()

	// Most shards are empty, and need no goroutine. Loaded may write, and a failed
	// write takes set.mu to reload the shard.
	if s != nil && empty {
		s.run(s.state.Loaded)
		close(s.ready)
	}
}

// replace enters a shard that is yet to load, or returns nil if the set has closed. It needs set.mu.
func (set *Set[S]) replace(partition, leaderEpoch int32, log Log) *Shard {
	if set.shards == nil {
		return nil
	}
	set.remove(partition)
	s := &Shard{
		partition: partition, leaderEpoch: leaderEpoch, log: log,
		options: &set.options, goroutines: &set.goroutines, ready: make(chan struct{}),
		idleWorkers: make(chan func(context.Context)),
	}
	if set.options.Codec != nil {
		s.codec = set.options.Codec()
	}
	s.life, s.drop = context.WithCancel(context.Background())
	s.reload = func() { set.restart(s, 0) }
	s.state = set.newState(s)
	set.shards[partition] = s
	return s
}

// startLoad needs set.mu. failures counts the loads that have failed in a row.
func (set *Set[S]) startLoad(s *Shard, failures int) {
	set.goroutines.Go(func() {
		defer close(s.ready)
		if err := s.load(set.loadSlots, failures); err != nil && s.life.Err() == nil {
			// A log knows that its epoch has ended a moment before the set is told.
			if !isDeposed(err) {
				set.options.Logger.Error().Err(err).Stringer("partition", s.name()).Msg("cannot load a coordinator's state; trying again")
			}
			set.restart(s, failures+1)
		}
	})
}

func (set *Set[S]) restart(s *Shard, failures int) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.shards[s.partition] == s {
		set.startLoad(set.replace(s.partition, s.leaderEpoch, s.log), failures)
	}
}

// remove needs set.mu, and does not wait for the operation that may be running.
func (set *Set[S]) remove(partition int32) {
	if s := set.shards[partition]; s != nil {
		delete(set.shards, partition)
		s.drop()
		set.goroutines.Go(s.retire)
	}
}

// Resign drops a partition's shard, and fails the replies that wait on it.
func (set *Set[S]) Resign(partition int32) {
	set.mu.Lock()
	defer set.mu.Unlock()
	set.remove(partition)
}

// Close drops every shard and joins their goroutines.
func (set *Set[S]) Close() {
	set.mu.Lock()
	for partition := range set.shards {
		set.remove(partition)
	}
	set.shards = nil
	set.mu.Unlock()
	set.goroutines.Wait()
}

// Partitions returns the partitions that the set leads, in order.
func (set *Set[S]) Partitions() []int32 {
	set.mu.RLock()
	defer set.mu.RUnlock()
	return slices.Sorted(maps.Keys(set.shards))
}

// Begin runs an operation on a partition's state, and returns the commit of all
// that it wrote or could have seen. The caller may overlap the wait for that with
// other requests, or skip it for a reply that shows nothing that could be lost.
func (set *Set[S]) Begin(ctx context.Context, partition int32, operation func(S) error) (Commit, error) {
	s, err := set.loaded(ctx, partition)
	if err != nil {
		return Commit{}, err
	}
	return s.Locked(func() error { return operation(s.state.(S)) })
}

// TryBegin is Begin that does not wait for a shard to load, and fails with
// COORDINATOR_LOAD_IN_PROGRESS instead.
func (set *Set[S]) TryBegin(partition int32, operation func(S) error) (Commit, error) {
	s, err := set.shard(partition)
	if err != nil {
		return Commit{}, err
	}
	if !s.isReady() {
		return Commit{}, s.errLoading()
	}
	return s.Locked(func() error { return operation(s.state.(S)) })
}

// Broadcast runs f on every shard in the background, each once it has loaded.
func (set *Set[S]) Broadcast(f func(S)) {
	set.mu.RLock()
	defer set.mu.RUnlock()
	for _, s := range set.shards {
		set.goroutines.Go(func() {
			<-s.ready
			s.run(func() { f(s.state.(S)) })
		})
	}
}

func (set *Set[S]) shard(partition int32) (*Shard, error) {
	set.mu.RLock()
	defer set.mu.RUnlock()
	if s := set.shards[partition]; s != nil {
		return s, nil
	}
	return nil, protocol.Errorf(kerr.NotCoordinator, "this broker does not lead %s", protocol.TopicPartition{Topic: set.options.Topic, Partition: partition})
}

func (set *Set[S]) loaded(ctx context.Context, partition int32) (*Shard, error) {
	var patience <-chan time.Time
	for {
		s, err := set.shard(partition)
		if err != nil || s.isReady() {
			return s, err
		}
		if patience == nil {
			patience = time.After(loadPatience)
		}
		select {
		case <-s.ready:
		case <-patience:
			return nil, s.errLoading()
		case <-ctx.Done():
			return nil, forClient(ctx.Err())
		}
	}
}
