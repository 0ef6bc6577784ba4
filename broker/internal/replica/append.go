package replica

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/registry/validation"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// Write is one batch for a leader to append.
type Write struct {
	Batch protocol.Batch
	// AcksAll refuses the write while the ISR is below min.insync.replicas. Under
	// klamm.sync.acks, it also has the write commit only once it is on disk.
	AcksAll bool
	// LeaderEpoch, unless it is -1, must be the current one.
	LeaderEpoch int32
	// ExpectedEnd, if set, must be the log's end offset, or [Partition.Append] fails with OFFSET_OUT_OF_RANGE.
	ExpectedEnd *int64
	// Inflation, if set, is shared by the writes of one request.
	Inflation *Inflation
	// These are as in storage.Append.
	FromCoordinator, TransactionV2 bool
	Guard                          storage.Guard
	// admitted is set by [Partition.Admit].
	admitted bool
}

// Inflation bounds the work of decompressing. No batch is begun once more than
// Limit bytes have come out.
type Inflation struct{ Limit, done int64 }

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

// Attempt is a write and, once [Partition.AppendAll] has returned, its outcome.
type Attempt struct {
	Write
	Written Written
	Err     error
}

// The log is given at most so many batches at a time, and no more once they
// reach roundBytes: those that were recompressed take memory of their own.
const roundBatches, roundBytes = 32, 256 << 10

// Append checks a batch against the topic's settings and appends it. It waits
// for neither disk nor followers.
func (p *Partition) Append(write Write) (Written, error) {
	var attempts [1]Attempt
	attempt := func() error {
		attempts[0] = Attempt{Write: write}
		p.AppendAll(attempts[:])
		return attempts[0].Err
	}
	if write.FromCoordinator {
		// A marker lies in a producer's partition, whose other writes may not use the reserve.
		_ = p.set.options.Disks.WithReserve(attempt)
	} else {
		_ = attempt()
	}
	p.set.store.BeginSyncs()
	return attempts[0].Written, attempts[0].Err
}

// AppendAll does what Append would do for each attempt in turn, at less cost. It only
// queues the syncs that they need: see [storage.Log.QueueSync].
func (p *Partition) AppendAll(attempts []Attempt) {
	for now := time.Now(); len(attempts) > 0; {
		// The walk through the records, which is most of the work, needs no lock.
		role, count, admitted := p.role.Load(), 0, false
		for size := 0; count < min(len(attempts), roundBatches) && size < roundBytes; count++ {
			attempt := &attempts[count]
			if attempt.Err = role.leads(attempt.LeaderEpoch); attempt.Err == nil {
				attempt.Err = p.refusal(attempt.FromCoordinator)
			}
			if attempt.Err == nil && !attempt.admitted {
				attempt.Batch, attempt.Err = admit(&role.settings.policy, &attempt.Write, now)
			}
			size, admitted = size+len(attempt.Batch), admitted || attempt.Err == nil
		}
		// Refused writes stay clear of the lock, which a hung write may hold.
		if admitted {
			p.appendAdmitted(attempts[:count], now)
		}
		p.resignIfFull(&attempts[count-1])
		attempts = attempts[count:]
	}
}

// appendAdmitted takes the attempts that have not failed yet.
func (p *Partition) appendAdmitted(attempts []Attempt, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	role := p.role.Load()
	writes := make([]storage.Attempt, 0, 1)
	if len(attempts) > 1 {
		writes = make([]storage.Attempt, 0, roundBatches)
	}
	for i := range attempts {
		attempt := &attempts[i]
		if attempt.Err == nil {
			attempt.Err = p.checkRole(role, &attempt.Write)
		}
		if attempt.Err == nil {
			writes = append(writes, storage.Attempt{Append: storage.Append{
				Batch:           attempt.Batch,
				LeaderEpoch:     role.state.LeaderEpoch,
				FromCoordinator: attempt.FromCoordinator,
				TransactionV2:   attempt.TransactionV2,
				Guard:           attempt.Guard,
			}})
		}
		attempt.Batch = nil
	}
	if len(writes) == 0 {
		return
	}
	role.log.AppendAll(writes)
	p.countAppends(role, writes, now)

	offsets := role.log.Offsets()
	moved := p.queueSyncs(role.log, attempts, writes, now)
	if p.act(role.log, p.leader.Appended(offsets.End, now)) || moved {
		p.watchers.notify()
	} else {
		p.watchers.notifyAppend()
	}
	for i := range attempts {
		if attempt := &attempts[i]; attempt.Err == nil {
			if attempt.Err = writes[0].Err; attempt.Err == nil {
				attempt.Written = p.written(role, writes[0].Appended, offsets.Start)
			}
			writes = writes[1:]
		}
	}
}

// queueSyncs asks for the syncs that the writes' replies will wait for. writes has
// an entry for each attempt that had not failed. It reports whether the high
// watermark moved.
func (p *Partition) queueSyncs(log *storage.Log, attempts []Attempt, writes []storage.Attempt, now time.Time) (moved bool) {
	var flushOffset, syncOffset int64
	for i := range attempts {
		if attempts[i].Err != nil {
			continue
		}
		write := &writes[0]
		if writes = writes[1:]; write.Appended.MustSync {
			flushOffset = max(flushOffset, write.Appended.EndOffset)
		}
		// A batch with a producer id can be sent again, with acks=all, once it has committed.
		if p.set.syncAcks && write.Err == nil && !write.Appended.Duplicate && (attempts[i].AcksAll || write.Batch.ProducerID() >= 0) {
			syncOffset = write.Appended.EndOffset
		}
	}
	if flushOffset > syncOffset {
		log.QueueSync(flushOffset)
	}
	return syncOffset > 0 && p.requireSync(log, syncOffset, now)
}

func (p *Partition) checkRole(role *role, write *Write) error {
	if err := role.leads(write.LeaderEpoch); err != nil {
		return err
	}
	if err := role.settings.mirroring.checkWritable(); err != nil {
		return err
	}
	if write.ExpectedEnd != nil {
		if err := p.checkEnd(role, *write.ExpectedEnd); err != nil {
			return err
		}
	}
	if write.AcksAll {
		return p.checkMinISR(role)
	}
	return nil
}

func (p *Partition) checkEnd(role *role, endOffset int64) error {
	if endOffset != role.log.Offsets().End {
		return protocol.Errorf(kerr.OffsetOutOfRange, "%s does not end at offset %d", p.id.TopicPartition, endOffset)
	}
	return nil
}

func (p *Partition) checkMinISR(role *role) error {
	if p.leader.UnderMinISR() {
		return protocol.Errorf(kerr.NotEnoughReplicas, "%s has %d replicas in sync, fewer than min.insync.replicas (%d)",
			p.id.TopicPartition, len(role.state.ISR), role.settings.limits.MinISR)
	}
	return nil
}

func (p *Partition) written(role *role, appended storage.Appended, startOffset int64) Written {
	written := Written{
		Appended:       appended,
		LeaderEpoch:    role.state.LeaderEpoch,
		LogStartOffset: startOffset,
		LogAppendTime:  -1,
		Committed:      !appended.MustSync && p.highWatermark >= appended.EndOffset && !p.leader.UnderMinISR(),
	}
	if role.settings.policy.LogAppendTime || appended.Duplicate {
		written.LogAppendTime = appended.MaxTimestamp
	}
	return written
}

// SchemaRules returns what the topic demands of producers' schemas, or nil if that is nothing.
// It fails unless this broker leads, since it may not know the topic's settings yet.
func (p *Partition) SchemaRules() (*validation.Rules, error) {
	role := p.role.Load()
	if err := role.leads(AnyEpoch); err != nil || !role.settings.schemas.On() {
		return nil, err
	}
	return &role.settings.schemas, nil
}

// Admit checks a write as appending it would, and with an inspection on top. Appending
// does not check it again. If it fails, it leaves the write as it was.
func (p *Partition) Admit(write *Write, inspection *protocol.Inspection, now time.Time) error {
	role := p.role.Load()
	if err := role.leads(write.LeaderEpoch); err != nil {
		return err
	}
	policy := role.settings.policy
	policy.Inspection = inspection
	batch, err := admit(&policy, write, now)
	if err == nil {
		write.Batch, write.admitted = batch, true
	}
	return err
}

func admit(policy *protocol.Policy, write *Write, now time.Time) (protocol.Batch, error) {
	if inflation := write.Inflation; inflation != nil {
		if inflation.done > inflation.Limit && write.Batch.Codec() != protocol.Uncompressed {
			// Every producer retries on this code, and each attempt gets further.
			return nil, protocol.Errorf(kerr.RequestTimedOut, "the request's batches decompress to more than %d bytes; the rest must come in another", inflation.Limit)
		}
		return policy.Admit(write.Batch, now.UnixMilli(), &inflation.done)
	}
	if !write.FromCoordinator {
		return policy.Admit(write.Batch, now.UnixMilli(), nil)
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
