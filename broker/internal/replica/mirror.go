package replica

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// mirroring is a mirror's part in a topic's settings. It is zero unless the topic is read-only.
type mirroring struct {
	state metadata.MirrorState
	// refusal is the message for anyone else who would write.
	refusal string
}

func (m mirroring) readOnly() bool { return m.refusal != "" }

func (m mirroring) checkWritable() error {
	if m.readOnly() {
		return protocol.Errorf(kerr.PolicyViolation, "%s", m.refusal)
	}
	return nil
}

// mirror leaves the topic to its mirror. That includes the deletion of old records: our
// segments are not the source's, so retention here could take what the source still has.
func (s *topicSettings) mirror(image *metadata.Image, topic *metadata.Topic) {
	s.mirroring = mirroring{topic.Mirroring.State, image.WriteRefusal(topic).Error()}
	s.log.Mirrored, s.log.Delete = true, false
}

// ReadOnly reports whether a mirror alone may write to the partition.
func (p *Partition) ReadOnly() bool {
	settings := p.role.Load().settings
	return settings != nil && settings.mirroring.readOnly()
}

// Compaction reports whether the topic is compacted, and for how long it keeps a tombstone.
func (p *Partition) Compaction() (compacted bool, deleteRetentionMs int64) {
	config := &p.role.Load().settings.log
	return config.Compact, config.DeleteRetentionMs
}

// mirrors returns nil if this broker leads in leaderEpoch, and the topic is read-only and in a state.
func (r *role) mirrors(leaderEpoch int32, state metadata.MirrorState) error {
	if err := r.leads(leaderEpoch); err != nil {
		return err
	}
	if m := r.settings.mirroring; !m.readOnly() || m.state != state {
		return protocol.Errorf(kerr.FencedLeaderEpoch, "the state of the mirrored topic has changed")
	}
	return nil
}

// CopyEnd returns where a mirror's next batches must follow on, or why they would be refused.
func (p *Partition) CopyEnd(leaderEpoch int32) (endOffset int64, err error) {
	err = p.whileCopying(leaderEpoch, func(role *role) error {
		endOffset = role.log.Offsets().End
		return nil
	})
	return endOffset, err
}

// Copy is [storage.Log.Copy] on a leader's log that ends at endOffset. The batches
// commit as a write with acks=all does, and it waits for neither disk nor followers.
func (p *Partition) Copy(leaderEpoch int32, endOffset int64, batches []byte) error {
	var records int64
	for rest := protocol.Batch(batches); len(rest) > 0; rest = rest[rest.Size():] {
		if !rest.IsControl() {
			records += int64(rest.RecordCount())
		}
	}
	defer p.set.store.BeginSyncs()
	return p.whileCopying(leaderEpoch, func(role *role) error {
		if err := p.checkEnd(role, endOffset); err != nil {
			return err
		}
		defer p.commitToEnd(role.log)
		if err := role.log.Copy(batches, leaderEpoch); err != nil {
			return err
		}
		p.traffic.bytesIn.Add(int64(len(batches)))
		p.traffic.recordsIn.Add(records)
		return nil
	})
}

func (p *Partition) whileCopying(leaderEpoch int32, do func(*role) error) error {
	refused := Attempt{Err: p.refusal(false)}
	if refused.Err == nil {
		p.mu.Lock()
		role := p.role.Load()
		if refused.Err = role.mirrors(leaderEpoch, metadata.Copying); refused.Err == nil {
			refused.Err = p.checkMinISR(role)
		}
		if refused.Err == nil {
			refused.Err = do(role)
		}
		p.mu.Unlock()
	}
	p.resignIfFull(&refused)
	return refused.Err
}

// commitToEnd has whatever is in the log commit as a write with acks=all does. The caller holds mu.
func (p *Partition) commitToEnd(log *storage.Log) {
	endOffset, now := log.Offsets().End, time.Now()
	if p.set.syncAcks {
		p.requireSync(log, endOffset, now)
	} else if endOffset-log.DurableOffset() >= p.role.Load().settings.log.FlushMessages {
		log.QueueSync(endOffset)
	}
	p.act(log, p.leader.Appended(endOffset, now))
	p.watchers.notify()
}

// FollowStart hides the records below the source's start offset, as far as the
// high watermark allows, and returns where the log starts.
func (p *Partition) FollowStart(leaderEpoch int32, offset int64) (int64, error) {
	if err := p.checkHang(); err != nil {
		return 0, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	role := p.role.Load()
	if err := role.mirrors(leaderEpoch, metadata.Copying); err != nil {
		return 0, err
	}
	start := role.log.Offsets().Start
	if offset = min(offset, p.highWatermark); offset <= start {
		return start, nil
	}
	defer p.watchers.notify()
	return offset, role.log.AdvanceStart(offset)
}

// Seal aborts the source's open transactions in a topic that is being promoted, and counts
// them. Nothing is appended after it in this epoch. It waits for neither disk nor followers.
func (p *Partition) Seal(leaderEpoch int32) (aborted int, err error) {
	if err := p.checkHang(); err != nil {
		return 0, err
	}
	defer p.set.store.BeginSyncs()
	err = p.set.options.Disks.WithReserve(func() (err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		role := p.role.Load()
		if err := role.mirrors(leaderEpoch, metadata.Promoting); err != nil {
			return err
		}
		defer p.commitToEnd(role.log)
		aborted, err = role.log.AbortSourceTransactions(leaderEpoch)
		return err
	})
	return aborted, err
}
