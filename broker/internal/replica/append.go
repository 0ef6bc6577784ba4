package replica

import (
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// Write is one batch for a leader to append.
type Write struct {
	Batch protocol.Batch
	// AcksAll refuses the write while the ISR is below min.insync.replicas.
	AcksAll bool
	// LeaderEpoch, unless it is -1, must be the current one.
	LeaderEpoch int32
	// Inflated is as in protocol.Policy.AdmitCounting.
	Inflated *int64
	// These are as in storage.Append.
	FromCoordinator, TransactionV2 bool
	Guard                          storage.Guard
}

// Written says where a write landed.
type Written struct {
	storage.Appended
	LeaderEpoch    int32
	LogStartOffset int64
	// LogAppendTime is -1 unless the topic stamps its records. As in Kafka, a
	// retried batch gets the stored batch's time on any topic.
	LogAppendTime int64
	// Committed says that AwaitCommit would return nil at once.
	Committed bool
}

// Append checks a batch against the topic's settings and appends it. It waits
// for neither disk nor followers.
func (p *Partition) Append(write Write) (Written, error) {
	role := p.role.Load()
	if err := role.leads(write.LeaderEpoch); err != nil {
		return Written{}, err
	}
	// The walk through the records, which is most of the work, needs no lock.
	now := time.Now()
	batch, err := admit(&role.settings.policy, write, now)
	if err != nil {
		return Written{}, err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	role = p.role.Load()
	if err := role.leads(write.LeaderEpoch); err != nil {
		return Written{}, err
	}
	if write.AcksAll && p.leader.UnderMinISR() {
		return Written{}, protocol.Errorf(kerr.NotEnoughReplicas, "%s has %d replicas in sync, fewer than min.insync.replicas (%d)",
			p.id.TopicPartition, len(role.state.ISR), role.settings.limits.MinISR)
	}
	appended, err := role.log.Append(storage.Append{
		Batch:           batch,
		LeaderEpoch:     role.state.LeaderEpoch,
		FromCoordinator: write.FromCoordinator,
		TransactionV2:   write.TransactionV2,
		Guard:           write.Guard,
	})
	if err != nil {
		return Written{}, err
	}
	if p.act(role.log, p.leader.Appended(appended.EndOffset, now)) {
		p.watchers.notify()
	} else {
		p.watchers.notifyAppend()
	}

	written := Written{
		Appended:       appended,
		LeaderEpoch:    role.state.LeaderEpoch,
		LogStartOffset: role.log.Offsets().Start,
		LogAppendTime:  -1,
		Committed:      !appended.MustSync && p.highWatermark >= appended.EndOffset && !p.leader.UnderMinISR(),
	}
	if role.settings.policy.LogAppendTime || appended.Duplicate {
		written.LogAppendTime = appended.MaxTimestamp
	}
	return written, nil
}

func admit(policy *protocol.Policy, write Write, now time.Time) (protocol.Batch, error) {
	if !write.FromCoordinator {
		return policy.AdmitCounting(write.Batch, now.UnixMilli(), write.Inflated)
	}
	if write.Batch.IsControl() {
		// No setting may refuse a marker, or its transaction would stay open for ever.
		policy = &protocol.Policy{MaxBatchBytes: len(write.Batch), MaxPastMs: math.MaxInt64, MaxFutureMs: math.MaxInt64, LogAppendTime: policy.LogAppendTime}
	}
	return policy.AdmitInternal(write.Batch, now.UnixMilli())
}

// Guard is [storage.Log.Guard] on the leader's log.
func (p *Partition) Guard(batch protocol.Batch, transactionV2 bool) (guard storage.Guard, needed bool, err error) {
	role := p.role.Load()
	if err := role.leads(AnyEpoch); err != nil {
		return 0, false, err
	}
	return role.log.Guard(batch, transactionV2)
}

// Sync returns once a write may be acknowledged with acks=1: it is on disk if
// flush.messages says that it must be.
func (p *Partition) Sync(written Written) error {
	if !written.MustSync {
		return nil
	}
	return p.role.Load().log.Sync(written.EndOffset)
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
