package bench

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// withSchemaID returns a payload whose values begin with an id.
func withSchemaID(id, records, size int, codec protocol.Codec) payload {
	builder, plain := protocol.Builder{Codec: codec}, newPayload(records, size-5, protocol.Builder{}).batch.Records()
	for record := plain.Next(); record != nil; record = plain.Next() {
		builder.Add(protocol.Record{Timestamp: record.Timestamp, Value: append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), record.Value...)})
	}
	return payload{builder.Finish(), records, records * size}
}

// validateIDs sends the same batches to a topic that checks their ids, and to one that does not.
func validateIDs(t *testing.T, table *registryTable) {
	b := startRegistry(t, 10_000)
	b.awaitLast(t)
	s := b.server()
	for _, shape := range []struct {
		label                   string
		records, size, perWrite int
		codec                   protocol.Codec
	}{
		{label: "batches of 150 × 100 B", records: 150, size: 100, perWrite: 1},
		{label: "the same with lz4", records: 150, size: 100, perWrite: 1, codec: protocol.LZ4},
		{label: "one record to a request", records: 1, size: 100, perWrite: 32},
	} {
		without, with, ratio := alternate(func(validate bool, length time.Duration) (nanoseconds float64) {
			scoped(t, func(t *testing.T) {
				topic := s.createTopic(t, 1, kmsg.CreateTopicsRequestTopicConfig{Name: "confluent.value.schema.validation", Value: new(fmt.Sprint(validate))})
				id, err := b.api.RegisterSchema(t.Context(), topic+"-value", sr.Schema{Schema: avroSchema(1)}, -1, -1)
				require.NoError(t, err)
				load, p, batches := withSchemaID(id, shape.records, shape.size, shape.codec), dial(t, s.addrs[0]), 0
				request, check := encode(produceRequest(topic, 0, load.batch)), risingOffsets(load)
				_, cpu := s.measure(t, func() {
					const step = 256
					for began := time.Now(); time.Since(began) < length; batches += step {
						require.NoError(t, p.exchange(request, step, shape.perWrite, inFlight, check))
					}
				})
				nanoseconds = float64(cpu) / float64(batches*load.records)

				foreign := produceRequest(topic, 0, withSchemaID(id+1, 1, shape.size, shape.codec).batch)
				reply := wiretest.Ask[*kmsg.ProduceResponse](t, wiretest.Dial(t, s.addrs[0]), produceVersion, foreign)
				require.Equal(t, validate, reply.Topics[0].Partitions[0].ErrorCode == kerr.InvalidRecord.Code, "whether another subject's id is refused")
			})
			s.settle(t)
			return nanoseconds
		})
		table.add(t, "Produce with id validation, beside none: "+shape.label, "CPU ns/record", without, with, ratio, "< 1.1", ratio < 1.1)
	}
}
