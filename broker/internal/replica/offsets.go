package replica

import (
	"context"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// The timestamps that stand for a place in the log, as ListOffsets numbers them.
const (
	Latest int64 = -1 - iota
	Earliest
	MaxTimestamp
	EarliestLocal
	LatestTiered
	EarliestPendingUpload
)

// notFound is the answer when no record matches.
var notFound = storage.Found{Offset: -1, Timestamp: -1, LeaderEpoch: -1}

// OffsetQuery asks for the offset of a time.
type OffsetQuery struct {
	// Timestamp is in milliseconds, or one of the constants such as [Latest].
	Timestamp   int64
	LeaderEpoch int32
	Bound       storage.Bound
	// AnyReplica lets a follower answer.
	AnyReplica bool
}

// FindOffset returns the first record at or after a time, among those that the
// caller may read. If there is none, every field is -1.
func (p *Partition) FindOffset(ctx context.Context, query OffsetQuery) (storage.Found, error) {
	role, offsets, trailing, err := p.bounds(query)
	if err != nil {
		return notFound, err
	}
	limit := offsets.End
	switch query.Bound {
	case storage.ToHighWatermark:
		limit = offsets.HighWatermark
	case storage.ToLastStable:
		limit = offsets.LastStable
	case storage.ToEnd:
		trailing = false
	}

	found, ok := notFound, false
	switch query.Timestamp {
	case Earliest, EarliestLocal:
		return storage.Found{Offset: offsets.Start, Timestamp: -1, LeaderEpoch: role.log.EpochAt(offsets.Start)}, nil
	case LatestTiered, EarliestPendingUpload:
		return notFound, nil
	case Latest:
		if !trailing {
			return storage.Found{Offset: limit, Timestamp: -1, LeaderEpoch: role.state.LeaderEpoch}, nil
		}
	case MaxTimestamp:
		found, ok, err = role.log.FindMaxTimestamp(ctx)
	default:
		found, ok, err = role.log.FindTimestamp(ctx, query.Timestamp)
	}
	switch {
	case err != nil:
		return notFound, err
	case ok && found.Offset < limit:
		return found, nil
	case trailing:
		return notFound, kerr.OffsetNotAvailable
	default:
		return notFound, nil
	}
}

// OffsetsBefore returns, latest first, at most limit of the offsets that
// [storage.Log.SegmentOffsets] lists for the query's time. A consumer is given
// the high watermark in place of those above it.
func (p *Partition) OffsetsBefore(ctx context.Context, query OffsetQuery, limit int) ([]int64, error) {
	role, offsets, trailing, err := p.bounds(query)
	if err != nil {
		return nil, err
	}
	if trailing && query.Bound != storage.ToEnd && query.Timestamp != Earliest {
		return nil, kerr.OffsetNotAvailable
	}
	var listed []int64
	switch query.Timestamp {
	case Earliest:
		listed = []int64{offsets.Start}
	case Latest:
		listed, err = role.log.SegmentOffsets(ctx, math.MaxInt64)
	default:
		listed, err = role.log.SegmentOffsets(ctx, query.Timestamp)
	}
	if err != nil {
		return nil, err
	}
	if query.Bound != storage.ToEnd {
		for i := range listed {
			listed[i] = min(listed[i], offsets.HighWatermark)
		}
	}
	listed = slices.Compact(listed)
	return listed[:min(max(limit, 0), len(listed))], nil
}

// bounds returns the log's offsets, and whether the high watermark of a new
// leader may still trail one that clients have seen.
func (p *Partition) bounds(query OffsetQuery) (r *role, offsets storage.Offsets, trailing bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r = p.role.Load()
	if query.AnyReplica {
		err = r.serves(query.LeaderEpoch)
	} else {
		err = r.leads(query.LeaderEpoch)
	}
	if err != nil {
		return nil, offsets, false, err
	}
	offsets = r.log.Offsets()
	return r, offsets, r.leading && offsets.HighWatermark < p.leader.EpochStartOffset(), nil
}

// EpochEnd returns, as the leader in leaderEpoch, the latest epoch at or below
// the one asked for and where it ends; or -1 and -1.
func (p *Partition) EpochEnd(leaderEpoch, asked int32) (rules.EpochEnd, error) {
	unknown := rules.EpochEnd{Epoch: -1, EndOffset: -1}
	role := p.role.Load()
	if err := role.leads(leaderEpoch); err != nil {
		return unknown, err
	}
	if asked < 0 || asked > role.state.LeaderEpoch {
		return unknown, nil
	}
	return epochEnd(role.log, asked), nil
}

// DeleteRecords hides the leader's records below offset, or below the high
// watermark if offset is -1. It returns the offset for [Partition.AwaitDeletion].
func (p *Partition) DeleteRecords(offset int64) (start int64, moved bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	role := p.role.Load()
	if err := role.leads(AnyEpoch); err != nil {
		return -1, false, err
	}
	if err := role.settings.mirroring.checkWritable(); err != nil {
		return -1, false, err
	}
	if cleanup := role.settings.log; cleanup.Compact && !cleanup.Delete {
		return -1, false, protocol.Errorf(kerr.PolicyViolation, "records cannot be deleted from %s, whose cleanup.policy is compact alone", p.id.TopicPartition)
	}
	if offset == -1 {
		offset = p.highWatermark
	}
	if offset < 0 || offset > p.highWatermark {
		return -1, false, protocol.Errorf(kerr.OffsetOutOfRange, "cannot delete up to offset %d of %s, whose high watermark is %d", offset, p.id.TopicPartition, p.highWatermark)
	}
	if moved = offset > role.log.Offsets().Start; moved {
		if err := role.log.AdvanceStart(offset); err != nil {
			return -1, false, err
		}
		p.watchers.notify()
	}
	return offset, moved, nil
}

// AwaitDeletion returns once the log of every live replica starts at offset or
// later. lowWatermark is the earliest of those starts, even after a timeout.
func (p *Partition) AwaitDeletion(ctx context.Context, offset int64) (lowWatermark int64, err error) {
	err = p.await(ctx, func() (bool, error) {
		role := p.role.Load()
		if err := role.leads(AnyEpoch); err != nil {
			lowWatermark = -1
			return false, err
		}
		lowWatermark = p.slowestStartOffset(role.log.Offsets().Start)
		return lowWatermark >= offset, nil
	})
	return lowWatermark, err
}

// slowestStartOffset returns the earliest start among the leader's log and
// those of its live followers. The caller holds mu.
func (p *Partition) slowestStartOffset(own int64) int64 {
	lowest := own
	for _, follower := range p.leader.Followers() {
		if follower.StartOffset >= lowest {
			continue
		}
		if broker := p.set.Image().Broker(follower.ID); broker != nil && !broker.Fenced {
			lowest = follower.StartOffset
		}
	}
	return lowest
}
