package replica

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/internal/stripe"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// AnyEpoch stands for the leader epoch of a caller that names none.
const AnyEpoch int32 = -1

// Partition is one hosted replica. Its methods may be called from any goroutine.
type Partition struct {
	set *Set
	id  storage.ID
	// assignedAt is when the set learnt that it hosts the partition.
	assignedAt time.Time
	traffic    *partitionTraffic
	stripe     stripe.Index

	// The set's changing lock guards these four.
	// fetcher is nil unless this broker follows a leader.
	fetcher *fetcher
	// earlyFailure is what the store has said against a log that is still being opened.
	earlyFailure error
	// retrying says that another attempt at a postponed log is in the queue.
	retrying bool
	// backlog holds the changes of role that wait behind a hung write.
	backlog []func()

	// remains caches what is left of a log that does not open. It belongs to [Set.LogEnds].
	remains *metadata.LogEnd
	// role is replaced under mu, and read without it by those who only read the log.
	role currentRole
	// ticking says that a tick waits for mu.
	ticking   atomic.Bool
	condition condition
	// rejoining says that the broker had the partition at its start, and has not been in its ISR since.
	rejoining atomic.Bool
	// purgedBelow is 0 unless a reset has moved the start of the log.
	purgedBelow atomic.Int64

	// mu makes each write to the log one step with the check of the role that allows it.
	mu sync.Mutex
	// leader is nil unless this broker leads.
	leader *rules.Leader
	// highWatermark is the one that leader last gave the log.
	highWatermark int64
	// leadingSince is the first epoch of an unbroken run as leader, in which
	// nothing can have been truncated.
	leadingSince int32
	watchers     watchers
	timed        timedAppend
}

// role is what the broker is to a partition at one moment. It is never modified.
type role struct {
	state    *metadata.Partition
	settings *topicSettings
	log      *storage.Log
	leading  bool
	// throttle, if set, limits what this replica sends as a leader or copies as a follower.
	throttle *throttle
	// err, if set, is the answer to everything: the log is not yet open, or has
	// failed, or the partition is hosted no more.
	err error
	// unopened says that err lasts only until the log is open.
	unopened bool
}

// opening reports whether the first attempt to open the log has yet to end.
func (r *role) opening() bool { return r.unopened && !isOffline(r.err) }

// postponed reports whether the log waits for file descriptors.
func (r *role) postponed() bool { return r.unopened && isOffline(r.err) }

// failed reports whether the log is offline until the broker restarts, or replaces it.
func (r *role) failed() bool { return isOffline(r.err) && !r.unopened }

func (r *role) leaderEpoch() int32 {
	if r.state == nil {
		return -1
	}
	return r.state.LeaderEpoch
}

// source returns the broker to copy from, or metadata.NoLeader.
func (r *role) source() int32 {
	if r.state == nil || r.err != nil || r.leading {
		return metadata.NoLeader
	}
	return r.state.Leader
}

// serves returns nil if the replica may answer a caller that believes in leaderEpoch.
func (r *role) serves(leaderEpoch int32) error {
	switch {
	case r.err != nil:
		return r.err
	case leaderEpoch == AnyEpoch || leaderEpoch == r.state.LeaderEpoch:
		return nil
	case leaderEpoch < r.state.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	default:
		return kerr.UnknownLeaderEpoch
	}
}

// leads is serves, for what only a leader may answer.
func (r *role) leads(leaderEpoch int32) error {
	if err := r.serves(leaderEpoch); err != nil || r.leading {
		return err
	}
	return kerr.NotLeaderForPartition
}

func newPartition(set *Set, id storage.ID) *Partition {
	p := &Partition{set: set, id: id, assignedAt: time.Now(), traffic: set.traffic.of(id), stripe: set.stripes.Next()}
	p.rejoining.Store(!set.applied)
	p.role.actual.Store(&role{err: kerr.NotLeaderForPartition, unopened: true})
	return p
}

// ID names the partition.
func (p *Partition) ID() storage.ID { return p.id }

// LeaderEpoch returns the epoch in which this broker leads the partition, or
// the error for a client that thought it did.
func (p *Partition) LeaderEpoch() (int32, error) {
	role := p.role.Load()
	return role.leaderEpoch(), role.leads(AnyEpoch)
}

// update takes in the controller's state and the topic's settings.
func (p *Partition) update(state *metadata.Partition, settings *topicSettings) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.role.actual.Load()
	p.advance(before, &role{state: state, settings: settings, log: before.log, err: before.err, unopened: before.unopened})
}

// advance completes a role and puts it in place of another. The caller holds mu.
func (p *Partition) advance(before, after *role) {
	if after.err == nil {
		if err := p.assume(before, after); err != nil {
			after.err = p.offline(err)
		}
	}
	if self := p.set.options.NodeID; after.leading && after.settings.throttledLeaders.includes(p.id.Partition, self) {
		after.throttle = &p.set.sending
	} else if !after.leading && after.settings.throttledFollowers.includes(p.id.Partition, self) {
		after.throttle = &p.set.copying
	}
	p.become(after)
}

func (p *Partition) assume(before, after *role) error {
	if before.log == nil || before.settings.log != after.settings.log {
		after.log.Configure(after.settings.log)
	}
	if after.state.Leader != p.set.options.NodeID {
		return nil
	}

	state, now := after.state, time.Now()
	assignment := rules.Assignment{
		Leader: state.Leader, LeaderEpoch: state.LeaderEpoch, PartitionEpoch: state.PartitionEpoch,
		Replicas: state.Replicas, ISR: state.ISR,
	}
	if before.leading && before.leaderEpoch() == state.LeaderEpoch {
		after.leading = true
		p.act(after.log, p.leader.Reassigned(assignment, after.settings.limits, now))
		return nil
	}

	// The epoch is recorded before any write: followers must learn where the
	// last one ended even if this one never gets a record.
	if err := after.log.BeginEpoch(state.LeaderEpoch); err != nil {
		return err
	}
	if !before.leading {
		p.leadingSince = state.LeaderEpoch
	}
	after.leading = true
	offsets := after.log.Offsets()
	p.highWatermark = offsets.HighWatermark
	p.leader = rules.NewLeader(assignment, after.settings.limits, p.eligibility(), offsets.HighWatermark, offsets.End, now)
	if p.set.syncAcks {
		// Nothing tells which of the earlier leaders' records were written with acks=all.
		p.requireSync(after.log, offsets.End, now)
		p.set.store.BeginSyncs()
	}
	p.act(after.log, p.leader.Tick(now))
	return nil
}

func (p *Partition) become(r *role) {
	if !r.leading {
		p.leader, p.timed = nil, timedAppend{}
	}
	p.role.actual.Store(r)
	p.watchers.notify()
}

// act carries out what the rules decided, and reports whether the high
// watermark moved. The caller holds mu, and tells the watchers.
func (p *Partition) act(log *storage.Log, actions rules.Actions) (moved bool) {
	if actions.Propose != nil {
		p.set.proposer.submit(p, actions.Propose)
	}
	if actions.HighWatermark == p.highWatermark {
		return false
	}
	p.highWatermark = actions.HighWatermark
	log.SetHighWatermark(actions.HighWatermark)
	p.timeCommit()
	return true
}

// retire has the partition answer with err from now on.
func (p *Partition) retire(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	retired := *p.role.actual.Load()
	retired.leading, retired.unopened, retired.err = false, false, err
	p.become(&retired)
}

// retireUnlessHung is retire by way of [Set.changeRoles]. It needs the set's changing lock.
func (p *Partition) retireUnlessHung(err error) {
	standIn := standInFor(p.role.Load())
	standIn.err = err
	p.set.changeRoles(roleChange{p, func() { p.retire(err) }, standIn})
}

// fail needs the set's changing lock.
func (p *Partition) fail(cause error) {
	if role := p.role.actual.Load(); role.err == nil {
		p.retireUnlessHung(p.offline(cause))
	} else if role.opening() || p.retrying {
		p.earlyFailure = cause
	}
}

func (p *Partition) offline(cause error) error {
	message := "replica is offline until the broker restarts"
	if damage := storage.Damage(cause); damage != nil {
		p.noteOffline(damage)
		message = "replica is damaged, and offline until it can be copied anew from another or is repaired"
	}
	p.set.options.Logger.Error().Err(cause).Stringer("partition", p.id.TopicPartition).Msg(message)
	return protocol.Errorf(kerr.KafkaStorageError, "the log of %s is offline on broker %d: %s", p.id.TopicPartition, p.set.options.NodeID, cause.Error())
}

// Status is a replica at one moment, for those who watch over the broker.
type Status struct {
	// State is the controller's view of the partition.
	State *metadata.Partition
	// Err says why the replica is out of service. If so, the fields below are zero.
	Err     error
	Offsets storage.Offsets
	// The rest is known only to a leader.
	Leading, UnderMinISR bool
	Followers            []rules.Follower
}

// Status describes the replica.
func (p *Partition) Status() Status {
	if err := p.checkHang(); err != nil {
		return Status{State: p.role.Load().state, Err: err}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	role := p.role.Load()
	status := Status{State: role.state, Err: role.err, Leading: role.leading}
	if role.err == nil {
		status.Offsets = role.log.Offsets()
	}
	if role.leading {
		status.UnderMinISR = p.leader.UnderMinISR()
		status.Followers = slices.Clone(p.leader.Followers())
	}
	return status
}

// Log returns the replica's log, leader or not, to be read and never written.
func (p *Partition) Log() (*storage.Log, error) {
	role := p.role.Load()
	if role.err != nil {
		return nil, role.err
	}
	if err := p.checkHang(); err != nil {
		return nil, err
	}
	return role.log, nil
}
