// Package kraftlog writes Apache Kafka's metadata records and segments, for the
// tests of importing a Kafka's data directory. The Kafka has one node, with id 1.
package kraftlog

import (
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/protocol"
)

// Record encodes one of Kafka's metadata records. A nil field is a null string,
// and an int is an unsigned varint.
func Record(kind uint32, fields ...any) []byte {
	out := []byte{1, byte(kind), 0}
	for _, field := range fields {
		switch field := field.(type) {
		case nil:
			out = append(out, 0)
		case int:
			out = kbin.AppendUvarint(out, uint32(field))
		case int8:
			out = kbin.AppendInt8(out, field)
		case int32:
			out = kbin.AppendInt32(out, field)
		case int64:
			out = kbin.AppendInt64(out, field)
		case float64:
			out = kbin.AppendFloat64(out, field)
		case string:
			out = kbin.AppendCompactString(out, field)
		case protocol.UUID:
			out = append(out, field[:]...)
		case []int32:
			out = kbin.AppendCompactArrayLen(out, len(field))
			for _, id := range field {
				out = kbin.AppendInt32(out, id)
			}
		default:
			panic(field)
		}
	}
	return append(out, 0)
}

// Topic returns the records that create a topic of one partition.
func Topic(name string, id protocol.UUID, leaderEpoch int32) [][]byte {
	node := []int32{1}
	return [][]byte{
		Record(2, name, id),
		Record(3, int32(0), id, node, node, []int32{}, []int32{}, int32(1), leaderEpoch, int32(0)),
	}
}

// TopicSetting returns the record that sets a key, or with a nil value deletes it.
func TopicSetting(topic, key string, value any) []byte { return Record(4, int8(2), topic, key, value) }

// NewLeader returns the record that raises the leader epoch of a topic's partition 0.
func NewLeader(id protocol.UUID) []byte { return Record(5, int32(0), id, 1, 1, 4, int32(1)) }

// Batch returns a batch of values, from a producer that may be nil.
func Batch(producer *protocol.Producer, values ...[]byte) protocol.Batch {
	builder := protocol.Builder{Producer: producer}
	for _, value := range values {
		builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: value})
	}
	return builder.Finish()
}

// Place returns a segment that holds the batches from an offset on, in leader epoch 3.
func Place(offset int64, batches ...protocol.Batch) (content []byte) {
	for _, batch := range batches {
		batch.Place(offset, 3)
		content, offset = append(content, batch...), batch.LastOffset()+1
	}
	return content
}

// Access returns ACLs, users and quotas, some of them removed again, and records that an import leaves behind.
func Access() [][]byte {
	keptACL, removedACL := protocol.UUID{1: 3}, protocol.UUID{1: 1}
	return [][]byte{
		Record(18, keptACL, int8(2), "orders", int8(3), "User:ann", "*", int8(3), int8(3)),
		Record(18, removedACL, int8(2), "orders", int8(3), "User:bob", "*", int8(3), int8(3)),
		Record(19, removedACL),
		Record(11, "ann", int8(1), "salt", "stored", "server", int32(4096)),
		Record(11, "bob", int8(1), "salt", "stored", "server", int32(4096)),
		Record(22, "bob", int8(1)),
		Record(14, 2, "user", "ann", 0, "producer_byte_rate", 1e6, int8(0)),
		Record(14, 2, "user", nil, 0, "request_percentage", 50.0, int8(0)),
		Record(10, "User:ann", "User:ann", 2, "User:bob", int64(1), int64(2), int64(3), "token"),
		Record(4, int8(4), "1", "listener.name.tls.ssl.key.password", "secret"),
		TopicSetting("orders", "message.format.version", "3.0"),
		Record(99),
	}
}
