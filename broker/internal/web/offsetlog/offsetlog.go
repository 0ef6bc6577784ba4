// Package offsetlog shows the records of __consumer_offsets as JSON. It has no
// state. Of the flexible types it shows the fields that are not tagged.
package offsetlog

import (
	"bytes"
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// maxValueBytes bounds what decoding, which takes many times the bytes, can allocate.
const maxValueBytes = 1 << 20

// Decode returns a record's key and value as JSON. What it cannot read, and a
// tombstone's nil, it returns as it is.
func Decode(key, value []byte) (shownKey, shownValue []byte) {
	reader := &kbin.Reader{Src: key}
	kind, known := kinds[reader.Int16()]
	fields := object{{"type", kind.name}, {"group", reader.String()}}
	switch kind.keyField {
	case "":
	case "topic":
		fields = append(fields, member{"topic", reader.String()}, member{"partition", reader.Int32()})
	default:
		fields = append(fields, member{kind.keyField, reader.String()})
	}
	if !known || !reader.Ok() {
		return key, value
	}
	if len(value) > 0 && len(value) <= maxValueBytes {
		if decoded, ok := kind.value(value); ok {
			value = decoded.encode()
		}
	}
	return fields.encode(), value
}

// kind is one type of record. keyField names what follows the group in its key.
type kind struct {
	name, keyField string
	value          func([]byte) (object, bool)
}

// kinds are numbered as in Kafka.
var kinds = map[int16]kind{
	0: {"offset-commit", "topic", offsetCommit},
	1: {"offset-commit", "topic", offsetCommit},
	2: {"classic-group", "", classicGroup},
	3: {"consumer-group", "", flexible(field{"epoch", integer})},
	5: {"consumer-member", "member", flexible(
		field{"instanceId", text}, field{"rack", text}, field{"clientId", text}, field{"host", text},
		field{"topics", list(text)}, field{"pattern", text}, field{"rebalanceTimeoutMs", integer}, field{"assignor", text})},
	6:  {"consumer-target-epoch", "", flexible(field{"epoch", integer})},
	7:  {"consumer-target-assignment", "member", flexible(field{"assigned", assignment})},
	8:  {"consumer-current-assignment", "member", flexible(append(progress, field{"revoking", assignment})...)},
	10: {"share-member", "member", flexible(field{"rack", text}, field{"clientId", text}, field{"host", text}, field{"topics", list(text)})},
	11: {"share-group", "", flexible(field{"epoch", integer})},
	12: {"share-target-epoch", "", flexible(field{"epoch", integer})},
	13: {"share-target-assignment", "member", flexible(field{"assigned", assignment})},
	14: {"share-current-assignment", "member", flexible(progress...)},
	15: {"share-partitions", "", flexible(
		field{"initializing", namedAssignment}, field{"initialized", namedAssignment},
		field{"deleting", list(structure(field{"topicId", uuid}, field{"topic", text}))})},
	16: {"consumer-pattern", "pattern", flexible(field{"topics", list(text)}, field{"version", long}, field{"timestamp", long})},
}

var (
	assignment      = list(structure(field{"topicId", uuid}, field{"partitions", list(integer)}))
	namedAssignment = list(structure(field{"topicId", uuid}, field{"topic", text}, field{"partitions", list(integer)}))
	progress        = []field{{"epoch", integer}, {"previousEpoch", integer}, {"state", small}, {"assigned", assignment}}
)

func offsetCommit(value []byte) (object, bool) {
	v := kmsg.NewOffsetCommitValue()
	err := v.ReadFrom(value)
	return object{{"offset", v.Offset}, {"leaderEpoch", v.LeaderEpoch}, {"metadata", v.Metadata}, {"timestamp", v.CommitTimestamp}}, err == nil
}

func classicGroup(value []byte) (object, bool) {
	v := kmsg.NewGroupMetadataValue()
	err := v.ReadFrom(value)
	members := []object{}
	for _, m := range v.Members {
		shown := object{{"id", m.MemberID}, {"instanceId", m.InstanceID}, {"clientId", m.ClientID}, {"host", m.ClientHost}}
		var assignment kmsg.ConsumerMemberAssignment
		if v.ProtocolType == "consumer" && assignment.ReadFrom(m.Assignment) == nil {
			assigned := map[string][]int32{}
			for _, topic := range assignment.Topics {
				assigned[topic.Topic] = topic.Partitions
			}
			shown = append(shown, member{"assigned", assigned})
		}
		members = append(members, shown)
	}
	return object{{"protocolType", v.ProtocolType}, {"generation", v.Generation}, {"protocol", v.Protocol}, {"leader", v.Leader}, {"members", members}}, err == nil
}

// A decoder reads one value of Kafka's flexible encoding.
type decoder func(*kbin.Reader) any

type field struct {
	name   string
	decode decoder
}

func small(r *kbin.Reader) any   { return r.Int8() }
func integer(r *kbin.Reader) any { return r.Int32() }
func long(r *kbin.Reader) any    { return r.Int64() }
func text(r *kbin.Reader) any    { return r.CompactNullableString() }
func uuid(r *kbin.Reader) any    { return protocol.UUID(r.Uuid()) }

func list(element decoder) decoder {
	return func(r *kbin.Reader) any {
		elements := []any{}
		for n := r.CompactArrayLen(); n > 0 && r.Ok(); n-- {
			elements = append(elements, element(r))
		}
		return elements
	}
}

func structure(fields ...field) decoder {
	return func(r *kbin.Reader) any {
		o := readFields(r, fields)
		for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
			r.Uvarint()
			r.Span(int(r.Uvarint()))
		}
		return o
	}
}

func flexible(fields ...field) func([]byte) (object, bool) {
	return func(value []byte) (object, bool) {
		r := &kbin.Reader{Src: value}
		version := r.Int16()
		o := readFields(r, fields)
		return o, version == 0 && r.Ok()
	}
}

func readFields(r *kbin.Reader, fields []field) (o object) {
	for _, f := range fields {
		o = append(o, member{f.name, f.decode(r)})
	}
	return o
}

// object is a JSON object that keeps its members in order.
type object []member

type member struct {
	name  string
	value any
}

// MarshalJSON implements json.Marshaler.
func (o object) MarshalJSON() ([]byte, error) { return o.encode(), nil }

func (o object) encode() []byte {
	var members [][]byte
	for _, m := range o {
		value, _ := json.Marshal(m.value) // every type here can be encoded
		members = append(members, append([]byte(`"`+m.name+`":`), value...))
	}
	return append(append([]byte("{"), bytes.Join(members, []byte(","))...), '}')
}
