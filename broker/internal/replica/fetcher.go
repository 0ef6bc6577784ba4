package replica

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/internal/setting"
)

// unfollowed stands for the leader epoch of a partition that a fetcher must drop.
const unfollowed int32 = -1

// errInterrupted ends a conversation through no fault of the leader's: new partitions
// should not have to wait out its long poll, or a disk hangs.
var errInterrupted = errors.New("the fetcher has been interrupted")

// route is one of the num.replica.fetchers connections to a leader.
type route struct {
	leader int32
	lane   int
}

// fetcher copies, on one goroutine and one connection, the partitions of one route.
type fetcher struct {
	set   *Set
	route route
	stop  context.CancelFunc
	// partitions counts what it follows. The set's changing lock guards it.
	partitions int
	wake       chan struct{}

	mu sync.Mutex
	// orders holds the leader epoch under which to follow each partition that
	// has changed since the goroutine last looked.
	orders map[*Partition]int32
	// interrupt is set while a request is out that the leader may hold back.
	interrupt context.CancelCauseFunc
}

// defaultLanes gives half of the cores to copying, and divides them among the leaders. More than one
// fetcher for a leader never makes more than eight in all, since each holds a response in
// memory and takes a slot in its leader's cache of fetch sessions.
func defaultLanes(cores, brokers int) int {
	const maxFetchers, maxLanes = 8, 4
	return min(max(min(cores/2, maxFetchers)/max(brokers-1, 1), 1), maxLanes)
}

// resizeFetchers follows num.replica.fetchers or, if that is not set, the number of brokers. The caller holds s.changing.
func (s *Set) resizeFetchers() {
	settings := s.options.Settings()
	lanes := setting.NumReplicaFetchers.Get(settings)
	if !setting.NumReplicaFetchers.IsSet(settings) {
		lanes = defaultLanes(runtime.GOMAXPROCS(0), len(s.Image().Brokers()))
	}
	if lanes != s.lanes {
		s.lanes = lanes
		for _, partition := range s.Partitions() {
			s.follow(partition)
		}
	}
}

// follow has a partition copied from the leader that its role names, if any, in
// place of any earlier one. The caller holds s.changing.
//
// It need not wait for the earlier fetcher: a partition ignores a reply that was
// asked for under another leader epoch, or at another offset.
func (s *Set) follow(partition *Partition) {
	role, id := partition.role.Load(), partition.id
	to := route{leader: role.source(), lane: (int(id.TopicID[0]) + int(id.Partition)) % s.lanes}
	if f := partition.fetcher; f != nil && f.route != to {
		partition.fetcher = nil
		f.order(partition, unfollowed)
		if f.partitions--; f.partitions == 0 {
			f.stop()
			delete(s.fetchers, f.route)
		}
	}
	if to.leader == metadata.NoLeader {
		return
	}
	if partition.fetcher == nil {
		partition.fetcher = s.fetcherFor(to)
		partition.fetcher.partitions++
	}
	partition.fetcher.order(partition, role.leaderEpoch())
}

func (s *Set) fetcherFor(to route) *fetcher {
	f := s.fetchers[to]
	if f == nil {
		ctx, stop := context.WithCancel(s.running)
		f = &fetcher{set: s, route: to, stop: stop, wake: make(chan struct{}, 1)}
		s.fetchers[to] = f
		s.tasks.Go(func() { f.run(ctx) })
	}
	return f
}

func (f *fetcher) order(partition *Partition, leaderEpoch int32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.orders == nil {
		f.orders = make(map[*Partition]int32)
	}
	f.orders[partition] = leaderEpoch
	if leaderEpoch != unfollowed {
		signal(f.wake).send()
		if f.interrupt != nil {
			f.interrupt(errInterrupted)
		}
	}
}

func (f *fetcher) run(ctx context.Context) {
	logger := f.set.options.Logger.With().Int32("leader", f.route.leader).Logger()
	session := newFollowerSession(f.set, logger)
	var delay backoff
	for f.set.awaitDisks(ctx.Done()); ctx.Err() == nil; f.set.awaitDisks(ctx.Done()) {
		answered, err := f.converse(ctx, session)
		if answered {
			delay.reset()
		}
		if errors.Is(err, errInterrupted) || ctx.Err() != nil {
			continue
		}
		if before := delay.last; delay.next(session.maxBackoff) == session.maxBackoff && before < session.maxBackoff {
			logger.Warn().Err(err).Msg("cannot fetch from a leader; still trying")
		}
		f.rest(ctx, delay.last)
	}
}

// converse fetches over one connection until that fails.
func (f *fetcher) converse(ctx context.Context, session *followerSession) (answered bool, err error) {
	dialing, cancel := context.WithTimeout(ctx, session.timeout)
	conn, err := f.set.options.Peers.Broker(dialing, f.route.leader)
	cancel()
	if err != nil {
		return false, err
	}
	defer func() { _ = conn.Close() }()

	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	watchdog := time.AfterFunc(session.timeout, func() { interrupt(context.DeadlineExceeded) })
	defer watchdog.Stop()

	session.restart()
	for {
		if f.set.DiskTrouble().LogsHang() {
			return answered, errInterrupted
		}
		// The first request is neither held back nor interrupted, so that a
		// stream of new partitions cannot keep the old ones from ever being copied.
		var mayInterrupt context.CancelCauseFunc
		if answered {
			mayInterrupt = interrupt
		}
		session.obey(f.takeOrders(mayInterrupt))
		request, idle := session.request(answered, time.Now())
		if request == nil {
			watchdog.Stop()
			f.disarm()
			f.rest(ctx, idle)
			if ctx.Err() != nil {
				return answered, context.Cause(ctx)
			}
			continue
		}
		watchdog.Reset(session.timeout)
		response, err := f.exchange(ctx, conn, request)
		if err != nil {
			return answered, err
		}
		if err := session.absorb(response, time.Now()); err != nil {
			return answered, err
		}
		answered = true
		session.awaitSync(ctx)
	}
}

func (f *fetcher) exchange(ctx context.Context, conn *peer.Conn, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	response, err := conn.Request(ctx, request)
	f.disarm()
	if err != nil {
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return nil, err
	}
	return response.(*kmsg.FetchResponse), nil
}

// takeOrders arms interrupt in the same step, so that no order slips between the two.
func (f *fetcher) takeOrders(interrupt context.CancelCauseFunc) map[*Partition]int32 {
	f.mu.Lock()
	defer f.mu.Unlock()
	orders := f.orders
	f.orders, f.interrupt = nil, interrupt
	return orders
}

func (f *fetcher) disarm() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.interrupt = nil
}

// rest waits out a delay, unless new partitions arrive first.
func (f *fetcher) rest(ctx context.Context, delay time.Duration) {
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-f.wake:
	case <-ctx.Done():
	}
}
