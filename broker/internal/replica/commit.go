package replica

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/storage"
)

// requireSync keeps the high watermark below the unsynced part of the log, up to
// endOffset, and queues the leader's own sync, to run while the followers copy. It reports
// whether the high watermark moved. The caller holds mu.
func (p *Partition) requireSync(log *storage.Log, endOffset int64, now time.Time) (moved bool) {
	p.leader.RequireSync(endOffset)
	return p.act(log, p.leader.Synced(log.QueueSync(endOffset), now))
}

// synced is told by the log of each sync.
func (p *Partition) synced() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if log := p.role.Load().log; p.leader != nil && p.act(log, p.leader.Synced(log.DurableOffset(), time.Now())) {
		p.watchers.notify()
	}
}

// mustSync reports whether a follower that has synced up to an offset must sync more.
func (p *Partition) mustSync(syncedOffset int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.leader != nil && syncedOffset < p.leader.SyncOffset()
}

// Sync returns once a write may be acknowledged with acks=1: it is on disk if
// flush.messages says that it must be.
func (p *Partition) Sync(written Written) error {
	if !written.MustSync {
		return nil
	}
	return p.role.Load().log.Sync(written.EndOffset)
}

// MayWait is false once AwaitCommit is sure to return at once, with any outcome.
func (p *Partition) MayWait(written Written) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return written.MustSync || p.highWatermark < written.EndOffset
}

// AwaitCommit returns nil once a write may be acknowledged with acks=all: the high
// watermark has passed it with this broker the leader throughout, it is synced if
// flush.messages says so, and min.insync.replicas still holds.
func (p *Partition) AwaitCommit(ctx context.Context, written Written) error {
	if written.Committed {
		return nil
	}
	if err := p.Sync(written); err != nil {
		return err
	}
	return p.await(ctx, func() (bool, error) {
		if err := p.role.Load().leads(AnyEpoch); err != nil {
			return false, err
		}
		switch {
		case written.LeaderEpoch < p.leadingSince:
			// As a follower in between, this replica may have put other records at those offsets.
			return false, kerr.NotLeaderForPartition
		case p.highWatermark < written.EndOffset:
			return false, nil
		case p.leader.UnderMinISR():
			return false, kerr.NotEnoughReplicasAfterAppend
		default:
			return true, nil
		}
	})
}
