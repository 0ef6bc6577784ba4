// Package record holds what the records of __consumer_offsets have in common:
// the keys, and the parts of Kafka's flexible encoding that kbin leaves out.
//
// A key is a type, a group id, and for some types one more string. A value is a
// version and then a message; a null value is a tombstone.
package record

import (
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// Type is the first two bytes of a key.
type Type int16

// The types that Klamm serves, numbered as in Kafka.
const (
	LegacyOffsetCommit             Type = 0
	OffsetCommit                   Type = 1
	GroupMetadata                  Type = 2
	ConsumerGroupMetadata          Type = 3
	ConsumerGroupPartitionMetadata Type = 4
	ConsumerGroupMemberMetadata    Type = 5
	ConsumerGroupTargetMetadata    Type = 6
	ConsumerGroupTargetAssignment  Type = 7
	ConsumerGroupCurrentAssignment Type = 8
	ShareGroupMemberMetadata       Type = 10
	ShareGroupMetadata             Type = 11
	ShareGroupTargetMetadata       Type = 12
	ShareGroupTargetAssignment     Type = 13
	ShareGroupCurrentAssignment    Type = 14
	ShareGroupStatePartitions      Type = 15
	ConsumerGroupRegularExpression Type = 16
	StreamsGroupMetadata           Type = 17
	StreamsGroupMemberMetadata     Type = 19
	StreamsGroupTargetMetadata     Type = 20
	StreamsGroupTargetAssignment   Type = 21
	StreamsGroupCurrentAssignment  Type = 22
	StreamsGroupTopology           Type = 23
)

// TypeOf returns the type of a key, or -1 if it is too short to have one.
func TypeOf(key []byte) Type { return Type(Version(key)) }

// Version returns the version of a value, or -1 if it is too short to have one.
func Version(value []byte) int16 {
	if len(value) < 2 {
		return -1
	}
	return int16(value[0])<<8 | int16(value[1])
}

// Key encodes a key that is made of strings.
func Key(kind Type, fields ...string) []byte {
	key := kbin.AppendInt16(nil, int16(kind))
	for _, field := range fields {
		key = kbin.AppendString(key, field)
	}
	return key
}

// ParseKey reverses [Key]. name, a member id or a regular expression, is empty
// for the types that have only a group id.
func ParseKey(key []byte) (group, name string, err error) {
	reader := kbin.Reader{Src: key}
	reader.Int16()
	group = reader.String()
	if len(reader.Src) > 0 {
		name = reader.String()
	}
	return group, name, reader.Complete()
}

// CheckStrings refuses text that a request can carry but a record cannot. A
// nil pointer passes.
func CheckStrings(texts ...*string) error {
	for _, text := range texts {
		if text != nil && len(*text) > math.MaxInt16 {
			return protocol.Errorf(kerr.InvalidRequest, "a name has %d bytes, where at most %d are allowed", len(*text), math.MaxInt16)
		}
	}
	return nil
}
