package share

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// The values of a share group's records, in Kafka's layout.

// EncodeEpoch implements modern.Protocol.
func (*Group) EncodeEpoch(epoch int32, metadataHash int64) []byte {
	return record.AppendTags(kbin.AppendInt64(kbin.AppendInt32(record.NewValue(), epoch), metadataHash))
}

// DecodeEpoch reads the group's metadata record.
func DecodeEpoch(r *record.Reader) (epoch int32, metadataHash int64) {
	epoch, metadataHash = r.Int32(), r.Int64()
	r.Tags()
	return epoch, metadataHash
}

// EncodeTarget implements modern.Protocol.
func (*Group) EncodeTarget(target []assign.Partition) []byte { return assign.EncodeTarget(target) }

func (p *MemberMetadata) encode() []byte {
	value := kbin.AppendCompactNullableString(record.NewValue(), p.RackID)
	value = kbin.AppendCompactString(kbin.AppendCompactString(value, p.ClientID), p.ClientHost)
	return record.AppendTags(record.AppendStrings(value, p.Topics))
}

// DecodeMemberMetadata reads a member's metadata record.
func DecodeMemberMetadata(r *record.Reader) MemberMetadata {
	p := MemberMetadata{RackID: r.CompactNullableString(), ClientID: r.CompactString(), ClientHost: r.CompactString(), Topics: modern.SortedNames(r.Strings())}
	r.Tags()
	return p
}

func (p *CurrentAssignment) encode() []byte {
	// A share group's member is never in another state.
	value := kbin.AppendInt32(kbin.AppendInt32(record.NewValue(), p.Epoch), p.PreviousEpoch)
	return record.AppendTags(p.Assigned.AppendTo(kbin.AppendInt8(value, int8(modern.Stable))))
}

// DecodeCurrentAssignment reads a member's current assignment record.
func DecodeCurrentAssignment(r *record.Reader) CurrentAssignment {
	epoch, previousEpoch, _ := r.Int32(), r.Int32(), r.Int8()
	current := CurrentAssignment{Epoch: epoch, PreviousEpoch: previousEpoch, Assigned: assign.ReadSet(r)}
	r.Tags()
	return current
}

// EmptyGroup returns the records of a group that has no members, and a state in some partitions.
func EmptyGroup(id string, epoch int32, initialized assign.Set, topicNames map[protocol.UUID]string) []protocol.Record {
	states := StatePartitions{Initialized: initialized}
	return []protocol.Record{
		{Key: record.Key(record.ShareGroupMetadata, id), Value: new(Group).EncodeEpoch(epoch, 0)},
		{Key: record.Key(record.ShareGroupTargetMetadata, id), Value: record.AppendTags(kbin.AppendInt32(record.NewValue(), epoch))},
		{Key: record.Key(record.ShareGroupStatePartitions, id), Value: states.encodeWith(func(topic protocol.UUID) string { return topicNames[topic] })},
	}
}

func (l *StatePartitions) encode(metadata view.Metadata) []byte {
	return l.encodeWith(func(id protocol.UUID) string {
		topic, _ := metadata.TopicByID(id)
		return topic.Name
	})
}

func (l *StatePartitions) encodeWith(nameOf func(protocol.UUID) string) []byte {
	value := record.NewValue()
	for _, set := range []assign.Set{l.Initializing, l.Initialized} {
		value = kbin.AppendCompactArrayLen(value, set.CountTopics())
		for id, indexes := range set.Topics() {
			value = record.AppendTags(record.AppendInt32s(kbin.AppendCompactString(kbin.AppendUuid(value, id), nameOf(id)), indexes))
		}
	}
	value = kbin.AppendCompactArrayLen(value, len(l.Deleting))
	for _, id := range l.Deleting {
		value = record.AppendTags(kbin.AppendCompactString(kbin.AppendUuid(value, id), nameOf(id)))
	}
	return record.AppendTags(value)
}

// DecodeStatePartitions reads the list, and the names that its topics had when it was written.
func DecodeStatePartitions(r *record.Reader) (l StatePartitions, names map[protocol.UUID]string) {
	names = map[protocol.UUID]string{}
	readTopic := func() protocol.UUID {
		id := r.Uuid()
		names[id] = r.CompactString()
		return id
	}
	for _, set := range []*assign.Set{&l.Initializing, &l.Initialized} {
		r.Each(func() {
			*set = assign.Append(*set, readTopic(), r.Int32s())
			r.Tags()
		})
		*set = assign.NewSet(*set)
	}
	r.Each(func() {
		l.Deleting = append(l.Deleting, readTopic())
		r.Tags()
	})
	r.Tags()
	return l, names
}
