// Package rules holds the rules of replication: when records are committed,
// who is in sync, and where a follower's log parts from its leader's.
//
// It is pure. Events and the time go in, actions come out, and package replica
// does the I/O and the locking. A [Leader] belongs to one goroutine at a time.
package rules

import (
	"cmp"
	"slices"
	"time"
)

// Assignment is what the controller has committed for a partition.
type Assignment struct {
	Leader, LeaderEpoch, PartitionEpoch int32
	Replicas, ISR                       []int32
}

// Limits are the settings that the rules depend on.
type Limits struct {
	// MinISR is min.insync.replicas and MaxLag is replica.lag.time.max.ms.
	MinISR int
	MaxLag time.Duration
}

// Eligible reports whether the controller would admit this incarnation of a
// broker to an ISR: it is the registered one, and neither fenced nor stopping.
type Eligible func(Member) bool

// Actions are what the shell must do after an event.
type Actions struct {
	// HighWatermark is where the log's must now be. It never falls.
	HighWatermark int64
	// Propose, if set, goes to the controller, again and again until it is
	// answered or [Leader.Awaits] disowns it.
	Propose *Proposal
}

// Leader is one partition's leader for the length of one leader epoch.
type Leader struct {
	assignment Assignment
	limits     Limits
	eligible   Eligible

	epochStartOffset, endOffset, highWatermark int64
	// What lies below syncOffset commits only once it is on each replica's disk.
	// syncedOffset is how far the leader's own log is.
	syncOffset, syncedOffset int64

	followers []Follower
	// proposal is the one change of the ISR whose outcome is not yet known.
	proposal *Proposal
}

// NewLeader begins an epoch on a log that ends at endOffset. It knows nothing
// of the followers' logs, so with any of them in the ISR the high watermark
// stays where it is until they have fetched. The first event is a [Leader.Tick].
func NewLeader(assignment Assignment, limits Limits, eligible Eligible, highWatermark, endOffset int64, now time.Time) *Leader {
	l := &Leader{
		limits:           limits,
		eligible:         eligible,
		epochStartOffset: endOffset,
		endOffset:        endOffset,
		highWatermark:    highWatermark,
	}
	l.assign(assignment, now)
	return l
}

// Reassigned takes in new settings, and what the controller has committed
// within this leader epoch. The followers' progress is kept.
func (l *Leader) Reassigned(assignment Assignment, limits Limits, now time.Time) Actions {
	l.limits = limits
	if assignment.PartitionEpoch > l.assignment.PartitionEpoch {
		// The proposal names an older partition epoch: either this is its
		// outcome, or the controller can no longer accept it.
		l.proposal = nil
		l.assign(assignment, now)
	}
	return l.act(nil, now)
}

func (l *Leader) assign(assignment Assignment, now time.Time) {
	var followers []Follower
	for _, id := range assignment.Replicas {
		if id == assignment.Leader {
			continue
		}
		inSync := slices.Contains(assignment.ISR, id)
		follower := Follower{Member: Member{ID: id, BrokerEpoch: UnknownEpoch}, StartOffset: -1, EndOffset: -1}
		if known := l.follower(id); known != nil {
			follower = *known
		} else if inSync {
			follower.CaughtUpAt = now
		}
		if follower.InSync && !inSync {
			// Its log may have failed, so it no longer counts as keeping pace.
			follower.CaughtUpAt = time.Time{}
			follower.noteLeaving(l.limits.MaxLag, now)
		}
		follower.InSync = inSync
		followers = append(followers, follower)
	}
	l.assignment, l.followers = assignment, followers
}

// Appended says that the leader's own log now ends at endOffset.
func (l *Leader) Appended(endOffset int64, now time.Time) Actions {
	if endOffset > l.endOffset {
		for i := range l.followers {
			// A follower with nothing to copy is not heard from, and has been
			// caught up until this moment all the same.
			if follower := &l.followers[i]; follower.InSync && follower.EndOffset == l.endOffset {
				follower.CaughtUpAt = now
			}
		}
		l.endOffset = endOffset
	}
	return l.act(nil, now)
}

// RequireSync has what lies below an offset commit only once it is on the disk of
// every replica that counts. It comes before the event that adds those records:
// [Leader.Appended], or the first [Leader.Tick].
func (l *Leader) RequireSync(offset int64) { l.syncOffset = max(l.syncOffset, offset) }

// SyncOffset returns the highest offset that [Leader.RequireSync] was given.
func (l *Leader) SyncOffset() int64 { return l.syncOffset }

// Synced says that the leader's own log is on disk below an offset.
func (l *Leader) Synced(offset int64, now time.Time) Actions {
	l.syncedOffset = max(l.syncedOffset, offset)
	return l.act(nil, now)
}

// Fetched takes in a follower's fetch, which must not have diverged. It reports
// false, and changes nothing, if the fetch comes from a broker that holds no
// replica or from an incarnation that has been replaced.
func (l *Leader) Fetched(fetch Fetch, now time.Time) (actions Actions, known bool) {
	follower := l.follower(fetch.ID)
	if follower == nil || fetch.BrokerEpoch != UnknownEpoch && fetch.BrokerEpoch < follower.BrokerEpoch {
		return Actions{HighWatermark: l.highWatermark}, false
	}
	follower.advance(fetch, l.endOffset, l.syncOffset, now)
	return l.act(cmp.Or(l.withoutFull(follower), l.expansion(follower, now)), now), true
}

// Tick lets time pass, and brokers come and go.
func (l *Leader) Tick(now time.Time) Actions {
	return l.act(cmp.Or(l.shrinkage(now), l.readmission(now)), now)
}

func (l *Leader) act(proposal *Proposal, now time.Time) Actions {
	if proposal != nil {
		l.proposal = proposal
	}
	// Below min ISR nothing commits, whatever its acks. That is what lets the
	// controller elect a replica that left the ISR at such a time.
	if !l.UnderMinISR() {
		l.highWatermark = max(l.highWatermark, l.replicatedTo(now))
	}
	return Actions{HighWatermark: l.highWatermark, Propose: proposal}
}

// holds returns how far a replica's log counts. Consumers are kept from an
// unsynced acks=all write too. Otherwise one could commit an offset that a power
// cut gives out again, and would then skip the record that gets it.
func (l *Leader) holds(endOffset, syncedOffset int64) int64 {
	if syncedOffset < l.syncOffset {
		return min(syncedOffset, endOffset)
	}
	return endOffset
}

// replicatedTo returns the lowest offset that the replicas that count all hold.
func (l *Leader) replicatedTo(now time.Time) int64 {
	offset := l.holds(l.endOffset, l.syncedOffset)
	for i := range l.followers {
		follower := &l.followers[i]
		if held := l.holds(follower.EndOffset, follower.syncedOffset); held < offset && l.counts(follower, now) {
			offset = held
		}
	}
	return offset
}

func (l *Leader) counts(follower *Follower, now time.Time) bool {
	// A removal counts only once the controller confirms it, and an addition as
	// soon as it is proposed: either way the replica might be elected now.
	if follower.InSync || l.proposal.includes(follower.ID) {
		return true
	}
	// An outsider that keeps pace could otherwise chase the high watermark for ever.
	// One that was just removed may hold the whole log, and yet never sync it.
	return !follower.Full && !follower.CaughtUpAt.IsZero() && !follower.lags(l.endOffset, l.limits.MaxLag, now) && l.eligible(follower.Member)
}

// UnderMinISR reports whether the committed ISR is too small for anything to
// commit. A minimum above the number of replicas means all of them.
func (l *Leader) UnderMinISR() bool { return len(l.assignment.ISR) < l.minISR() }

func (l *Leader) minISR() int { return min(l.limits.MinISR, len(l.assignment.Replicas)) }

// EpochStartOffset returns where the log ended at the election. Until the high
// watermark gets there, it may trail what an earlier leader showed to clients.
func (l *Leader) EpochStartOffset() int64 { return l.epochStartOffset }

// Followers returns what the leader knows of the other replicas. The slice is
// valid until the next event.
func (l *Leader) Followers() []Follower { return l.followers }

func (l *Leader) follower(id int32) *Follower {
	for i := range l.followers {
		if l.followers[i].ID == id {
			return &l.followers[i]
		}
	}
	return nil
}
