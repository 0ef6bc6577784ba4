package sharefetch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// partition is one group's view of a partition that this broker leads, or did.
type partition struct {
	service *Service
	key     sharestate.Key
	// users counts the sessions and the tasks that hold it. The service's lock guards it.
	users int

	// saving is held across each exchange with the coordinator. Those who queue
	// for it mostly find that their changes went with the write before.
	saving sync.Mutex

	mu sync.Mutex
	// term is nil until the state has been read, and after a failure.
	term    *term
	waiters map[chan<- struct{}]struct{}
	expiry  *time.Timer
	// posting says that a goroutine is writing dead letters.
	posting bool
}

// term is a share-partition from one reading of its state on.
type term struct {
	*delivery.Window
	replica                 *replica.Partition
	leaderEpoch, stateEpoch int32
	// err is why a write failed, which ends the term. The saving lock guards it.
	err error
}

// current returns the term, unless leadership has changed since it began. It needs mu.
func (p *partition) current() *term {
	if p.term != nil {
		if epoch, err := p.term.replica.LeaderEpoch(); err != nil || epoch != p.term.leaderEpoch {
			p.term = nil
		}
	}
	return p.term
}

func (p *partition) isLoaded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current() != nil
}

// load begins a term, unless there is one.
func (p *partition) load(request *Request) error {
	if p.isLoaded() {
		return nil
	}
	p.saving.Lock()
	defer p.saving.Unlock()
	if p.isLoaded() {
		return nil
	}
	hosted, err := p.service.options.Replicas.Lookup(p.key.TopicID, p.key.Partition)
	if err != nil {
		return err
	}
	t := &term{replica: hosted}
	if t.leaderEpoch, err = hosted.LeaderEpoch(); err != nil {
		return err
	}
	// A group is often configured a moment before its first member joins, and through another broker.
	confirmed := p.service.confirmSettings(request)
	saved, err := p.send(sharestate.Claim, sharestate.Progress{LeaderEpoch: t.leaderEpoch})
	if err != nil {
		return err
	}
	t.Window, t.stateEpoch = delivery.Restore(saved), saved.StateEpoch
	if saved.StartOffset < 0 {
		if !confirmed {
			return protocol.Errorf(kerr.NotLeaderForPartition, "this broker cannot confirm that it has the group's latest share.auto.offset.reset")
		}
		start, err := t.firstOffset(request, request.Settings)
		if err != nil {
			return err
		}
		// Saved at once: a later leader that chose "latest" again would skip records.
		t.SkipTo(start)
		if err := p.write(t); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.term = t
	p.postDeadLetters()
	return nil
}

// firstOffset returns where a group that is new to the partition begins.
func (t *term) firstOffset(ctx context.Context, settings config.GroupSettings) (int64, error) {
	query := replica.OffsetQuery{Timestamp: replica.Latest, LeaderEpoch: t.leaderEpoch, Bound: storage.ToHighWatermark}
	reset := setting.ShareAutoOffsetReset.Get(settings)
	if reset == "earliest" {
		query.Timestamp = replica.Earliest
	} else if age, ok := config.ResetDuration(reset); ok {
		since := query
		since.Timestamp = max(time.Now().UnixMilli()-age.Milliseconds(), 0)
		if found, err := t.replica.FindOffset(ctx, since); err != nil || found.Offset >= 0 {
			return found.Offset, err
		}
	}
	found, err := t.replica.FindOffset(ctx, query)
	return found.Offset, err
}

// send has the coordinator carry out a command, and words its error for a member.
func (p *partition) send(operation sharestate.Operation, progress sharestate.Progress) (sharestate.Progress, error) {
	result := p.service.options.States.Do(p.service.life, []sharestate.Command{{Operation: operation, Key: p.key, Progress: progress}})[0]
	switch err := result.Err; {
	case err == nil, errors.Is(err, kerr.CoordinatorNotAvailable), errors.Is(err, kerr.UnknownTopicOrPartition):
		return result.Progress, err
	case errors.Is(err, kerr.FencedLeaderEpoch), errors.Is(err, kerr.FencedStateEpoch):
		return result.Progress, protocol.Errorf(kerr.NotLeaderForPartition, "%s", err.Error())
	default:
		return result.Progress, protocol.Errorf(kerr.UnknownServerError, "%s", err.Error())
	}
}

// save returns nil once every change to a term so far is durable.
func (p *partition) save(t *term) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	return p.write(t)
}

// write is save for the holder of the saving lock.
func (p *partition) write(t *term) error {
	p.mu.Lock()
	changes, changed := t.Changes()
	p.mu.Unlock()
	if t.err != nil || !changed {
		return t.err
	}
	changes.LeaderEpoch, changes.StateEpoch = t.leaderEpoch, t.stateEpoch
	if _, t.err = p.send(sharestate.Write, changes); t.err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.term == t {
			p.term = nil
			p.wake()
		}
	}
	return t.err
}

// change applies a step to the window, and returns once its outcome is durable.
func (p *partition) change(limits delivery.Limits, step func(*delivery.Window) error) error {
	p.mu.Lock()
	t := p.current()
	if t == nil {
		p.mu.Unlock()
		return protocol.Errorf(kerr.NotLeaderForPartition, "the partition's locks were lost when its leader changed")
	}
	before, hadRoom := t.Next(limits)
	err := step(t.Window)
	if after, hasRoom := t.Next(limits); hasRoom && (!hadRoom || after != before) {
		p.wake()
	}
	p.armExpiry()
	p.postDeadLetters()
	p.mu.Unlock()
	if err != nil {
		return err
	}
	return p.save(t)
}

// takeBack is change for a step that no member waits for. If it cannot be
// saved the records are available all the same, since locks are never saved.
func (p *partition) takeBack(step func(*delivery.Window, delivery.Limits)) {
	limits := p.service.limits(p.service.GroupSettings(p.key.Group))
	err := p.change(limits, func(w *delivery.Window) error {
		step(w, limits)
		return nil
	})
	if err != nil {
		p.service.options.Logger.Debug().Err(err).Stringer("key", p.key).Msg("cannot save the release of a share group's records")
	}
}

// armExpiry sets the timer for the first lock to run out. It needs mu and a term.
func (p *partition) armExpiry() {
	switch deadline, ok := p.term.Deadline(); {
	case ok && p.expiry == nil:
		p.expiry = time.AfterFunc(time.Until(deadline), func() { p.service.spawn(p.expire) })
	case ok:
		p.expiry.Reset(time.Until(deadline))
	case p.expiry != nil:
		p.expiry.Stop()
	}
}

func (p *partition) expire() {
	p.takeBack(func(w *delivery.Window, limits delivery.Limits) { w.Expire(limits, time.Now()) })
}

// wake tells the waiting fetches to look again. It needs mu.
func (p *partition) wake() {
	for waiter := range p.waiters {
		signal(waiter)
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// watch has wake signalled whenever there may be more to acquire, until it is undone.
func (p *partition) watch(hosted *replica.Partition, wake chan<- struct{}) (undo func()) {
	hosted.Watch(wake)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters[wake] = struct{}{}
	return func() {
		hosted.Unwatch(wake)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiters, wake)
	}
}
