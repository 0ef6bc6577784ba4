package sharestate

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/record"
)

// The types of record in __share_group_state. A snapshot holds a whole state,
// and an update what has changed since the record before.
const (
	snapshotType record.Type = 0
	updateType   record.Type = 1
)

func (k Key) encodeKey(kind record.Type) []byte {
	return kbin.AppendInt32(kbin.AppendUuid(record.Key(kind, k.Group), k.TopicID), k.Partition)
}

func decodeKey(key []byte) (Key, error) {
	r := kbin.Reader{Src: key}
	r.Int16()
	return Key{Group: r.String(), TopicID: r.Uuid(), Partition: r.Int32()}, r.Complete()
}

func (p *Progress) encode(kind record.Type, snapshotEpoch int32) []byte {
	value := kbin.AppendInt32(record.NewValue(), snapshotEpoch)
	if kind == snapshotType {
		value = kbin.AppendInt32(value, p.StateEpoch)
	}
	value = kbin.AppendInt64(kbin.AppendInt32(value, p.LeaderEpoch), p.StartOffset)
	if kind == snapshotType {
		nowMs := time.Now().UnixMilli()
		value = kbin.AppendInt64(kbin.AppendInt64(value, nowMs), nowMs) // created, and written
	}
	value = kbin.AppendCompactArrayLen(value, len(p.Batches))
	for _, b := range p.Batches {
		value = kbin.AppendInt64(kbin.AppendInt64(value, b.FirstOffset), b.LastOffset)
		value = record.AppendTags(kbin.AppendInt16(kbin.AppendInt8(value, b.DeliveryState), b.DeliveryCount))
	}
	if p.DeliveryCompleteCount == Unset {
		return record.AppendTags(value)
	}
	return record.AppendTags(value, kbin.AppendInt32(nil, p.DeliveryCompleteCount))
}

func decodeProgress(kind record.Type, value []byte) (p Progress, snapshotEpoch int32, err error) {
	r := record.NewReader(value)
	snapshotEpoch = r.Int32()
	if kind == snapshotType {
		p.StateEpoch = r.Int32()
	}
	p.LeaderEpoch, p.StartOffset, p.DeliveryCompleteCount = r.Int32(), r.Int64(), Unset
	if kind == snapshotType {
		r.Int64()
		r.Int64()
	}
	r.Each(func() {
		p.Batches = append(p.Batches, Batch{FirstOffset: r.Int64(), LastOffset: r.Int64(), DeliveryState: r.Int8(), DeliveryCount: r.Int16()})
		r.Tags()
	})
	r.Tags(func(r *record.Reader) { p.DeliveryCompleteCount = r.Int32() })
	if err = r.Complete(); err == nil && !inOrder(p.Batches) {
		err = errors.New("its batches are out of order")
	}
	return p, snapshotEpoch, err
}

// FirstRecord returns the record that gives a share-partition which has no state a start offset.
func (k Key) FirstRecord(stateEpoch int32, startOffset int64) (key, value []byte) {
	progress := Progress{StateEpoch: stateEpoch, StartOffset: startOffset}
	return k.encodeKey(snapshotType), progress.encode(snapshotType, 0)
}
