// Package offsetlog shows the records of __consumer_offsets as JSON, as the
// coordinator's own decoders read them. It has no state.
package offsetlog

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/consumer"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/share"
)

// maxValueBytes bounds what decoding, which takes many times the bytes, can allocate.
const maxValueBytes = 1 << 20

// Decode returns a record's key and value as JSON. What it cannot read, and a
// tombstone's nil, it returns as it is.
func Decode(key, value []byte) (shownKey, shownValue []byte) {
	kind, known := kinds[record.TypeOf(key)]
	if !known {
		return key, value
	}
	fields, ok := kind.key(key)
	if !ok {
		return key, value
	}
	if len(value) > 0 && len(value) <= maxValueBytes {
		if decoded, ok := kind.value(value); ok {
			value = decoded.encode()
		}
	}
	return append(object{{"type", kind.name}}, fields...).encode(), value
}

// A decoder reads a key or a value, and reports whether it could.
type decoder func([]byte) (object, bool)

// kind is one type of record.
type kind struct {
	name       string
	key, value decoder
}

var kinds = map[record.Type]kind{
	record.LegacyOffsetCommit: {"offset-commit", offsetKey, offsetCommit},
	record.OffsetCommit:       {"offset-commit", offsetKey, offsetCommit},
	record.GroupMetadata:      {"classic-group", groupKey, classicGroup},

	record.ConsumerGroupMetadata:          {"consumer-group", groupKey, epoch(consumer.DecodeEpoch)},
	record.ConsumerGroupMemberMetadata:    {"consumer-member", keyWith("member"), flexible(consumerMember)},
	record.ConsumerGroupTargetMetadata:    {"consumer-target-epoch", groupKey, epoch(modern.DecodeTargetEpoch)},
	record.ConsumerGroupTargetAssignment:  {"consumer-target-assignment", keyWith("member"), flexible(target)},
	record.ConsumerGroupCurrentAssignment: {"consumer-current-assignment", keyWith("member"), flexible(consumerAssignment)},
	record.ConsumerGroupRegularExpression: {"consumer-pattern", keyWith("pattern"), flexible(matches)},

	record.ShareGroupMetadata:          {"share-group", groupKey, epoch(share.DecodeEpoch)},
	record.ShareGroupMemberMetadata:    {"share-member", keyWith("member"), flexible(shareMember)},
	record.ShareGroupTargetMetadata:    {"share-target-epoch", groupKey, epoch(modern.DecodeTargetEpoch)},
	record.ShareGroupTargetAssignment:  {"share-target-assignment", keyWith("member"), flexible(target)},
	record.ShareGroupCurrentAssignment: {"share-current-assignment", keyWith("member"), flexible(shareAssignment)},
	record.ShareGroupStatePartitions:   {"share-partitions", groupKey, flexible(statePartitions)},

	record.StreamsGroupMetadata:          {"streams-group", groupKey, flexible(streamsGroup)},
	record.StreamsGroupTopology:          {"streams-topology", groupKey, flexible(streamsTopology)},
	record.StreamsGroupMemberMetadata:    {"streams-member", keyWith("member"), flexible(streamsMember)},
	record.StreamsGroupTargetMetadata:    {"streams-target-epoch", groupKey, epoch(modern.DecodeTargetEpoch)},
	record.StreamsGroupTargetAssignment:  {"streams-target-assignment", keyWith("member"), flexible(streamsTarget)},
	record.StreamsGroupCurrentAssignment: {"streams-current-assignment", keyWith("member"), flexible(streamsAssignment)},
}

func offsetKey(encoded []byte) (object, bool) {
	var key kmsg.OffsetCommitKey
	err := key.ReadFrom(encoded)
	return object{{"group", key.Group}, {"topic", key.Topic}, {"partition", key.Partition}}, err == nil
}

func groupKey(key []byte) (object, bool) {
	group, _, err := record.ParseKey(key)
	return object{{"group", group}}, err == nil
}

// keyWith decodes a key in which one more field follows the group.
func keyWith(field string) decoder {
	return func(key []byte) (object, bool) {
		group, name, err := record.ParseKey(key)
		return object{{"group", group}, {field, name}}, err == nil
	}
}
