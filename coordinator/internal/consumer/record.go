package consumer

import (
	"bytes"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/record"
)

// The values of a consumer group's records, in Kafka's layout.

// encodeEpoch serves two records: the group's epoch with its fingerprint, and
// the target's epoch with its time.
func encodeEpoch(epoch int32, tagged int64) []byte {
	return record.AppendTags(kbin.AppendInt32(record.NewValue(), epoch), record.OptionalInt64(tagged))
}

func decodeEpoch(r *record.Reader) (epoch int32, tagged int64) {
	epoch = r.Int32()
	r.Tags(func(r *record.Reader) { tagged = r.Int64() })
	return epoch, tagged
}

func encodeTarget(target assign.Set) []byte {
	return record.AppendTags(target.AppendTo(record.NewValue()))
}

func decodeTarget(r *record.Reader) assign.Set {
	target := assign.ReadSet(r)
	r.Tags()
	return target
}

func encodeMatches(topics []string, metadataVersion int64) []byte {
	value := record.AppendStrings(record.NewValue(), topics)
	return record.AppendTags(kbin.AppendInt64(kbin.AppendInt64(value, metadataVersion), time.Now().UnixMilli()))
}

// decodeMatches drops the version and the time: after loading, the first
// heartbeat matches every expression again.
func decodeMatches(r *record.Reader) []string {
	topics := sortedNames(r.Strings())
	r.Int64()
	r.Int64()
	r.Tags()
	return topics
}

func (p *profile) encode() []byte {
	value := kbin.AppendCompactNullableString(record.NewValue(), p.instanceID)
	value = kbin.AppendCompactNullableString(value, p.rackID)
	value = kbin.AppendCompactString(value, p.clientID)
	value = kbin.AppendCompactString(value, p.clientHost)
	value = record.AppendStrings(value, p.topics)
	value = kbin.AppendCompactString(value, p.regex)
	value = kbin.AppendInt32(value, p.rebalanceTimeoutMs)
	value = kbin.AppendCompactNullableString(value, p.assignor)
	return record.AppendTags(value, p.classic.encode())
}

func decodeProfile(r *record.Reader) (p profile) {
	p.instanceID, p.rackID = r.CompactNullableString(), r.CompactNullableString()
	p.clientID, p.clientHost = r.CompactString(), r.CompactString()
	p.topics = sortedNames(r.Strings())
	if regex := r.CompactNullableString(); regex != nil {
		p.regex = *regex
	}
	p.rebalanceTimeoutMs, p.assignor = r.Int32(), r.CompactNullableString()
	r.Tags(func(r *record.Reader) { p.classic = decodeClassicProfile(r) })
	return p
}

// encode writes null out, since Kafka reads a missing field as an empty struct.
func (p *classicProfile) encode() []byte {
	if p == nil {
		return []byte{0}
	}
	field := kbin.AppendCompactArrayLen(kbin.AppendInt32([]byte{1}, p.sessionTimeoutMs), len(p.protocols))
	for _, protocol := range p.protocols {
		field = record.AppendTags(kbin.AppendCompactBytes(kbin.AppendCompactString(field, protocol.Name), protocol.Metadata))
	}
	return record.AppendTags(field)
}

func decodeClassicProfile(r *record.Reader) *classicProfile {
	if r.Uvarint() == 0 {
		return nil
	}
	p := &classicProfile{sessionTimeoutMs: r.Int32()}
	r.Each(func() {
		p.protocols = append(p.protocols, classic.Protocol{Name: r.CompactString(), Metadata: bytes.Clone(r.CompactBytes())})
		r.Tags()
	})
	if r.Tags(); len(p.protocols) == 0 {
		return nil
	}
	return p
}

func (p *progress) encode() []byte {
	value := kbin.AppendInt32(kbin.AppendInt32(record.NewValue(), p.epoch), p.previousEpoch)
	value = kbin.AppendInt8(value, int8(p.state))
	return record.AppendTags(p.revoking.appendTo(p.assigned.appendTo(value)))
}

func decodeProgress(r *record.Reader) (p progress) {
	p.epoch, p.previousEpoch, p.state = r.Int32(), r.Int32(), memberState(r.Int8())
	p.assigned, p.revoking = readHoldings(r, p.epoch), readHoldings(r, p.epoch)
	r.Tags()
	return p
}

func (h holdings) appendTo(dst []byte) []byte {
	set := h.set()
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

// readHoldings dates from memberEpoch what an older Kafka wrote without epochs.
func readHoldings(r *record.Reader, memberEpoch int32) holdings {
	held := holdings{}
	r.Each(func() {
		topic, indexes := r.Uuid(), r.Int32s()
		var epochs []int32
		r.Tags(func(r *record.Reader) { epochs = r.Int32s() })
		for i, index := range indexes {
			since := max(memberEpoch, joinEpoch)
			if len(epochs) == len(indexes) {
				since = epochs[i]
			}
			held[assign.Partition{Topic: topic, Index: index}] = since
		}
	})
	return held
}
