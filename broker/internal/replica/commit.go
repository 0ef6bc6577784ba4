package replica

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
)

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

// AwaitCommit returns nil once a write may be acknowledged with acks=all: it is
// synced if it must be, the high watermark has passed it with this broker the
// leader throughout, and min.insync.replicas still holds.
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
