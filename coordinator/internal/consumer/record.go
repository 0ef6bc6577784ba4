package consumer

import (
	"bytes"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
)

// The values of a consumer group's records, in Kafka's layout.

// EncodeEpoch implements modern.Protocol.
func (*Group) EncodeEpoch(epoch int32, metadataHash int64) []byte {
	return record.AppendTags(kbin.AppendInt32(record.NewValue(), epoch), record.OptionalInt64(metadataHash))
}

// DecodeEpoch reads the group's metadata record.
func DecodeEpoch(r *record.Reader) (epoch int32, metadataHash int64) {
	epoch = r.Int32()
	r.Tags(func(r *record.Reader) { metadataHash = r.Int64() })
	return epoch, metadataHash
}

// EncodeTarget implements modern.Protocol.
func (*Group) EncodeTarget(target []assign.Partition) []byte { return assign.EncodeTarget(target) }

func encodeMatches(topics []string, metadataVersion int64) []byte {
	value := record.AppendStrings(record.NewValue(), topics)
	return record.AppendTags(kbin.AppendInt64(kbin.AppendInt64(value, metadataVersion), time.Now().UnixMilli()))
}

// DecodeMatches reads the topics that a regular expression matched, in which
// version of the metadata, and when.
func DecodeMatches(r *record.Reader) (topics []string, metadataVersion, timeMs int64) {
	topics, metadataVersion, timeMs = modern.SortedNames(r.Strings()), r.Int64(), r.Int64()
	r.Tags()
	return topics, metadataVersion, timeMs
}

func (p *MemberMetadata) encode() []byte {
	value := kbin.AppendCompactNullableString(record.NewValue(), p.InstanceID)
	value = kbin.AppendCompactNullableString(value, p.RackID)
	value = kbin.AppendCompactString(value, p.ClientID)
	value = kbin.AppendCompactString(value, p.ClientHost)
	value = record.AppendStrings(value, p.Topics)
	value = kbin.AppendCompactString(value, p.Regex)
	value = kbin.AppendInt32(value, p.RebalanceTimeoutMs)
	value = kbin.AppendCompactNullableString(value, p.Assignor)
	return record.AppendTags(value, p.classic.encode())
}

// DecodeMemberMetadata reads a member's metadata record.
func DecodeMemberMetadata(r *record.Reader) (p MemberMetadata) {
	p.InstanceID, p.RackID = r.CompactNullableString(), r.CompactNullableString()
	p.ClientID, p.ClientHost = r.CompactString(), r.CompactString()
	p.Topics = modern.SortedNames(r.Strings())
	if regex := r.CompactNullableString(); regex != nil {
		p.Regex = *regex
	}
	p.RebalanceTimeoutMs, p.Assignor = r.Int32(), r.CompactNullableString()
	r.Tags(func(r *record.Reader) { p.classic = decodeClassicMetadata(r) })
	return p
}

// encode writes null out, since Kafka reads a missing field as an empty struct.
func (p *classicMetadata) encode() []byte {
	if p == nil {
		return []byte{0}
	}
	field := kbin.AppendCompactArrayLen(kbin.AppendInt32([]byte{1}, p.sessionTimeoutMs), len(p.protocols))
	for _, protocol := range p.protocols {
		field = record.AppendTags(kbin.AppendCompactBytes(kbin.AppendCompactString(field, protocol.Name), protocol.Metadata))
	}
	return record.AppendTags(field)
}

func decodeClassicMetadata(r *record.Reader) *classicMetadata {
	if r.Uvarint() == 0 {
		return nil
	}
	p := &classicMetadata{sessionTimeoutMs: r.Int32()}
	r.Each(func() {
		p.protocols = append(p.protocols, classic.Protocol{Name: r.CompactString(), Metadata: bytes.Clone(r.CompactBytes())})
		r.Tags()
	})
	if r.Tags(); len(p.protocols) == 0 {
		return nil
	}
	return p
}

func (g *Group) addAssignment(memberID string, p currentAssignment) {
	value := kbin.AppendInt32(kbin.AppendInt32(record.NewValue(), p.Epoch), p.PreviousEpoch)
	value = kbin.AppendInt8(value, int8(p.State))
	value = appendAssignmentEpochs(appendAssignmentEpochs(value, p.Assigned), p.Revoking)
	g.Add(record.ConsumerGroupCurrentAssignment, record.AppendTags(value), memberID)
}

// DecodeCurrentAssignment reads a member's current assignment record.
func DecodeCurrentAssignment(r *record.Reader) (p modern.CurrentAssignment[assign.Partition]) {
	p.Epoch, p.PreviousEpoch, p.State = r.Int32(), r.Int32(), modern.MemberState(r.Int8())
	p.Assigned, p.Revoking = readAssignmentEpochs(r, p.Epoch), readAssignmentEpochs(r, p.Epoch)
	r.Tags()
	return p
}

func appendAssignmentEpochs(dst []byte, h assignmentEpochs) []byte {
	set := partitionsOf(h)
	dst = kbin.AppendCompactArrayLen(dst, set.CountTopics())
	for topic, indexes := range set.Topics() {
		epochs := make([]int32, len(indexes))
		for i, index := range indexes {
			epochs[i] = h[assign.Partition{Topic: topic, Index: index}]
		}
		dst = record.AppendTags(record.AppendInt32s(kbin.AppendUuid(dst, topic), indexes), record.AppendInt32s(nil, epochs))
	}
	return dst
}

// readAssignmentEpochs dates from memberEpoch what an older Kafka wrote without epochs.
func readAssignmentEpochs(r *record.Reader, memberEpoch int32) assignmentEpochs {
	held := assignmentEpochs{}
	r.Each(func() {
		topic, indexes := r.Uuid(), r.Int32s()
		var epochs []int32
		r.Tags(func(r *record.Reader) { epochs = r.Int32s() })
		for i, index := range indexes {
			since := max(memberEpoch, modern.JoinEpoch)
			if len(epochs) == len(indexes) {
				since = epochs[i]
			}
			held[assign.Partition{Topic: topic, Index: index}] = since
		}
	})
	return held
}
