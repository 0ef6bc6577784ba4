package replica

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// Read reads the log as its leader in leaderEpoch, or in any epoch if that is -1.
func (p *Partition) Read(ctx context.Context, leaderEpoch int32, read storage.Read) (storage.Fetched, error) {
	role := p.role.Load()
	if err := role.leads(leaderEpoch); err != nil {
		return storage.Fetched{}, err
	}
	return role.log.Read(ctx, read)
}

// Fetch is one partition's part of a Fetch request.
type Fetch struct {
	storage.Read
	// LeaderEpoch is the one that the caller believes in, and LastEpoch that of
	// the last batch that it holds. Either may be -1.
	LeaderEpoch, LastEpoch int32
	// Follower is the broker that fetches; its ID is negative for a consumer.
	Follower rules.Member
	// FollowerStartOffset is where the follower's log starts.
	FollowerStartOffset int64
	// FollowerUnsynced is how many offsets at its end are not on disk.
	FollowerUnsynced int64
	// FollowerFull says that its disk has no room for more.
	FollowerFull bool
	// AnyReplica lets a follower answer a consumer.
	AnyReplica bool
	// Rack, if set, has the leader send the consumer to a follower in that rack.
	Rack string
	// Confirmation is that of a consumer's request.
	Confirmation *Confirmation
}

// Fetched is the answer to a [Fetch].
type Fetched struct {
	storage.Fetched
	// Diverged says that the caller holds records that this log does not.
	// Divergence then says where the epoch that they may share ends here.
	Diverged   bool
	Divergence rules.EpochEnd
	// PreferredReplica is the broker that the consumer should turn to, or -1.
	PreferredReplica int32
	// OutOfSync says that the follower is not in the ISR.
	OutOfSync bool
	// MustSync says that the records count only once the follower has synced them.
	MustSync bool
}

// Fetch reads for a consumer or a follower. On OFFSET_OUT_OF_RANGE the offsets are set.
func (p *Partition) Fetch(ctx context.Context, fetch Fetch) (Fetched, error) {
	if fetch.Follower.ID >= 0 {
		return p.fetchForFollower(ctx, fetch)
	}
	if purged := p.purgedBelow.Load(); 0 <= fetch.Offset && fetch.Offset < purged {
		fetch.Offset, fetch.LastEpoch = purged, -1
	}
	fetched, err := p.fetchForConsumer(ctx, fetch)
	if pastEnd := errors.Is(err, kerr.OffsetOutOfRange) && fetch.Offset >= fetched.Offsets.Start; !pastEnd && !fetched.Diverged {
		return fetched, err
	}
	// Either answer has the consumer give up its place, which it may have reached
	// under a leader that this broker has not heard of.
	if err := fetch.Confirmation.inSync(p); err != nil {
		return Fetched{PreferredReplica: -1}, err
	}
	return p.fetchForConsumer(ctx, fetch)
}

func (p *Partition) fetchForConsumer(ctx context.Context, fetch Fetch) (Fetched, error) {
	fetched := Fetched{PreferredReplica: -1}
	role := p.role.Load()
	err := role.serves(fetch.LeaderEpoch)
	if !fetch.AnyReplica {
		err = role.leads(fetch.LeaderEpoch)
	}
	if err != nil {
		return fetched, err
	}
	if fetch.Rack != "" {
		if fetched.PreferredReplica = p.replicaInRack(fetch.Rack, fetch.Offset); fetched.PreferredReplica >= 0 {
			fetched.Offsets = role.log.Offsets()
			return fetched, nil
		}
	}
	if err = p.checkDivergence(role.log, fetch, &fetched); err == nil && !fetched.Diverged {
		fetched.Fetched, err = role.log.Read(ctx, fetch.Read)
	}
	return fetched, err
}

func (p *Partition) fetchForFollower(ctx context.Context, fetch Fetch) (Fetched, error) {
	fetched := Fetched{PreferredReplica: -1}
	role, err := p.recordProgress(&fetch, &fetched)
	if err != nil || fetched.Diverged || fetched.OutOfSync && role.throttle != nil && role.throttle.delay(time.Now()) > 0 {
		return fetched, err
	}
	fetched.Fetched, err = role.log.Read(ctx, fetch.Read)
	fetched.MustSync = p.set.syncAcks && fetched.Records != nil && p.mustSync(fetch.Offset-fetch.FollowerUnsynced)
	// The read held no lock. Had this broker stopped leading, its records and high
	// watermark could be another leader's, and a log that it had truncated would
	// answer OFFSET_OUT_OF_RANGE, on which a follower empties its own.
	if err := p.role.Load().leads(role.state.LeaderEpoch); err != nil {
		fetched.Records.Release()
		return Fetched{PreferredReplica: -1}, err
	}
	if role.throttle != nil && fetched.Records != nil {
		role.throttle.spend(fetched.Records.Len(), time.Now())
	}
	return fetched, err
}

// recordProgress counts a follower's fetch offset as the end of its log, unless
// that log holds other records than the leader's. It decides whether the read is checked.
func (p *Partition) recordProgress(fetch *Fetch, fetched *Fetched) (*role, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	role := p.role.Load()
	if err := role.leads(fetch.LeaderEpoch); err != nil {
		return nil, err
	}
	if !slices.Contains(role.state.Replicas, fetch.Follower.ID) || fetch.Follower.ID == role.state.Leader {
		if fetch.LeaderEpoch == AnyEpoch {
			return nil, kerr.NotLeaderForPartition
		}
		// The follower may know of a reassignment that has yet to arrive here.
		return nil, kerr.UnknownLeaderEpoch
	}
	if err := p.checkDivergence(role.log, *fetch, fetched); err != nil || fetched.Diverged {
		return nil, err
	}
	if fetched.Offsets = role.log.Offsets(); fetch.Offset < fetched.Offsets.Start || fetch.Offset > fetched.Offsets.End {
		return nil, p.outOfRange(fetch.Offset, fetched.Offsets)
	}
	// The epochs below the log's start are forgotten, so a follower that ends right there may end in records
	// that were never committed, and know producers by them. Unless it is in sync, it starts over,
	// as soon as its disk has room for that.
	if fetch.Offset == fetched.Offsets.Start && fetch.LastEpoch >= 0 && fetch.LastEpoch < role.log.EpochAt(fetch.Offset) &&
		!slices.Contains(role.state.ISR, fetch.Follower.ID) && !fetch.FollowerFull {
		return nil, p.outOfRange(fetch.Offset, fetched.Offsets)
	}

	lowWatermark := p.slowestStartOffset(fetched.Offsets.Start)
	progress := rules.Fetch{
		Member: fetch.Follower, StartOffset: fetch.FollowerStartOffset, EndOffset: fetch.Offset, Unsynced: fetch.FollowerUnsynced, Full: fetch.FollowerFull,
	}
	now := time.Now()
	actions, known := p.leader.Fetched(progress, now)
	if !known {
		return nil, kerr.NotLeaderForPartition
	}
	if p.act(role.log, actions) {
		p.watchers.notify()
	} else if lowWatermark < fetched.Offsets.Start {
		p.watchers.releaseWaiters()
	}
	fetch.Check = !p.isFresh(fetch, role.state.LeaderEpoch, now)
	fetched.OutOfSync = !slices.Contains(role.state.ISR, fetch.Follower.ID)
	return role, nil
}

func (p *Partition) checkDivergence(log *storage.Log, fetch Fetch, fetched *Fetched) error {
	if fetch.LastEpoch < 0 {
		return nil
	}
	fetched.Offsets = log.Offsets()
	own := epochEnd(log, fetch.LastEpoch)
	if !own.Known() || fetch.Offset < fetched.Offsets.Start {
		return p.outOfRange(fetch.Offset, fetched.Offsets)
	}
	fetched.Diverged, fetched.Divergence = rules.Diverges(fetch.LastEpoch, fetch.Offset, own), own
	return nil
}

func epochEnd(log *storage.Log, leaderEpoch int32) rules.EpochEnd {
	epoch, endOffset := log.EpochEnd(leaderEpoch)
	return rules.EpochEnd{Epoch: epoch, EndOffset: endOffset}
}

func (p *Partition) outOfRange(offset int64, offsets storage.Offsets) error {
	return protocol.Errorf(kerr.OffsetOutOfRange, "offset %d has no place in %s, which runs from %d to %d",
		offset, p.id.TopicPartition, offsets.Start, offsets.End)
}

// replicaInRack returns the follower in a rack that is in sync, holds offset
// and is furthest ahead; or -1 if there is none or the leader will do.
func (p *Partition) replicaInRack(rack string, offset int64) int32 {
	image := p.set.Image()
	inRack := func(id int32) bool {
		broker := image.Broker(id)
		return broker != nil && !broker.Fenced && broker.Rack == rack
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader == nil || inRack(p.set.options.NodeID) {
		return metadata.NoLeader
	}
	best, bestEnd := metadata.NoLeader, offset-1
	for _, follower := range p.leader.Followers() {
		if follower.InSync && follower.StartOffset <= offset && follower.EndOffset > max(bestEnd, -1) && inRack(follower.ID) {
			best, bestEnd = follower.ID, follower.EndOffset
		}
	}
	return best
}
