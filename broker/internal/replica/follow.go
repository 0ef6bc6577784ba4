package replica

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// position is what a follower tells its leader of its log.
type position struct {
	leaderEpoch, lastEpoch int32
	// syncedOffset is endOffset if the leader is not to wait for this broker's disk.
	startOffset, syncedOffset, endOffset int64
}

func (p *Partition) position(leaderEpoch int32) (at position, highWatermark int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	log := p.role.Load().log
	offsets := log.Offsets()
	at = position{leaderEpoch, log.LatestEpoch(), offsets.Start, offsets.End, offsets.End}
	if p.set.syncAcks {
		at.syncedOffset = log.DurableOffset()
	}
	return at, offsets.HighWatermark
}

// copyDelay counts bytes that were just copied against the replica's throttle,
// if it has one, and returns how long it must wait before it fetches again.
func (p *Partition) copyDelay(bytes int, now time.Time) time.Duration {
	role := p.role.Load()
	if role.throttle == nil || bytes == 0 {
		return 0
	}
	role.throttle.spend(bytes, now)
	return p.throttleDelay(now)
}

func (p *Partition) throttleDelay(now time.Time) time.Duration {
	role := p.role.Load()
	if role.throttle == nil || slices.Contains(role.state.ISR, p.set.options.NodeID) {
		return 0
	}
	return role.throttle.delay(now)
}

// errStaleReply is the fate of a reply that outlived the role in which it was asked for.
var errStaleReply = errors.New("the replica has moved on since it sent the fetch")

// absorb applies the leader's reply to a fetch that was sent from a position.
func (p *Partition) absorb(from position, reply *kmsg.FetchResponseTopicPartition) error {
	if len(reply.RecordBatches) > 0 {
		if err := p.refusal(protocol.IsInternalTopic(p.id.Topic)); vfs.IsFull(err) {
			return p.absorbWithoutRoom(from, *reply, err)
		} else if err != nil {
			return err
		}
	} else if reply.ErrorCode != 0 || reply.DivergingEpoch.Epoch >= 0 {
		// Cutting a log makes room, but first takes some for a checkpoint.
		return p.absorbWithoutRoom(from, *reply, nil)
	}
	appended, err := p.absorbLocked(from, reply)
	if err != nil {
		return err
	}
	if p.set.syncAcks && asksToSync(reply) {
		return nil // the leader waits to hear of the sync
	}
	// The next fetch is this follower's acknowledgement.
	return p.Sync(Written{Appended: appended})
}

func (p *Partition) absorbLocked(from position, reply *kmsg.FetchResponseTopicPartition) (storage.Appended, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	role := p.role.Load()
	if role.serves(from.leaderEpoch) != nil || role.leading || role.log.Offsets().End != from.endOffset || role.log.LatestEpoch() != from.lastEpoch {
		return storage.Appended{}, errStaleReply
	}
	defer p.watchers.notify()
	switch {
	case reply.ErrorCode == kerr.OffsetOutOfRange.Code && reply.LogStartOffset >= 0:
		return storage.Appended{}, p.startOver(role.log, reply.LogStartOffset)
	case reply.ErrorCode != 0:
		return storage.Appended{}, kerr.ErrorForCode(reply.ErrorCode)
	case reply.DivergingEpoch.Epoch >= 0:
		return storage.Appended{}, p.truncate(role.log, rules.EpochEnd{Epoch: reply.DivergingEpoch.Epoch, EndOffset: reply.DivergingEpoch.EndOffset})
	default:
		if err := checkFresh(from, reply, role.settings.mirroring.readOnly()); err != nil {
			return storage.Appended{}, err
		}
		return replicate(role.log, from.leaderEpoch, reply)
	}
}

// startOver empties a log that shares nothing with the leader's.
func (p *Partition) startOver(log *storage.Log, leaderStartOffset int64) error {
	p.set.options.Logger.Info().Stringer("partition", p.id.TopicPartition).
		Int64("end_offset", log.Offsets().End).Int64("leader_start_offset", leaderStartOffset).
		Msg("the leader holds nothing that this replica does; copying its log from the start")
	return log.Reset(leaderStartOffset)
}

func (p *Partition) truncate(log *storage.Log, leader rules.EpochEnd) error {
	offsets := log.Offsets()
	offset := rules.TruncationOffset(leader, epochEnd(log, leader.Epoch), offsets.Start)
	if offset < offsets.End {
		event := p.set.options.Logger.Info()
		if offset < offsets.HighWatermark {
			event = p.set.options.Logger.Warn().Int64("high_watermark", offsets.HighWatermark)
		}
		event.Stringer("partition", p.id.TopicPartition).Int64("from", offsets.End).Int64("to", offset).
			Msg("truncating records that the leader does not have")
	}
	if offset < offsets.Start {
		return log.Reset(offset)
	}
	// Even when no record goes, an epoch in which this replica led and never wrote does.
	return log.Truncate(offset)
}

func replicate(log *storage.Log, leaderEpoch int32, reply *kmsg.FetchResponseTopicPartition) (appended storage.Appended, err error) {
	if len(reply.RecordBatches) > 0 {
		if appended, err = log.Replicate(reply.RecordBatches, leaderEpoch); err != nil {
			return appended, err
		}
	}
	// A new leader's high watermark may trail this one, which consumers have seen.
	offsets := log.Offsets()
	if reply.HighWatermark > offsets.HighWatermark {
		offsets = log.SetHighWatermark(reply.HighWatermark)
	}
	if start := min(reply.LogStartOffset, offsets.HighWatermark); start > offsets.Start {
		err = log.AdvanceStart(start)
	}
	return appended, err
}
