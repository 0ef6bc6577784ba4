package web

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/protocol"
)

// maxExcerptFetches bounds an excerpt of large records.
const maxExcerptFetches = 128

// excerpt reads the records between two offsets for the doctor, as the visitor. It
// stops at any trouble, since the doctor's finding stands without it.
func (v *visit) excerpt(ctx context.Context, at protocol.TopicPartition, offset, end int64) doctor.Excerpt {
	if v.node.Metadata.Image().Topic(protocol.SchemasTopic) == nil {
		return doctor.Excerpt{}
	}
	bounded := *v
	bounded.Context = ctx
	r := &reading{visit: &bounded, lens: lens{topic: at.Topic}}
	decoder := r.newDecoder()
	excerpt := doctor.Excerpt{HasSubject: map[decoding.Part]bool{
		decoding.Key: decoder.HasSubject(ctx, decoding.Key), decoding.Value: decoder.HasSubject(ctx, decoding.Value),
	}}
	take := func(batch protocol.Batch, record *protocol.Record) bool {
		if record.Offset >= end || ctx.Err() != nil {
			return false
		}
		key, value := decoder.Decode(ctx, record, decoding.Key), decoder.Decode(ctx, record, decoding.Value)
		key.JSON, value.JSON = nil, nil
		excerpt.Records = append(excerpt.Records, doctor.Record{Offset: record.Offset, Transactional: batch.IsTransactional(), Key: key, Value: value})
		return true
	}
	for fetches, done := 0, false; !done && offset < end && fetches < maxExcerptFetches; fetches++ {
		var fetched []kmsg.FetchResponseTopicPartition
		err := r.atLeader(at.Topic, at.Partition, func(leader int32) (err error) {
			fetched, err = r.fetch(leader, cursor{at.Partition: offset}, 0)
			return err
		})
		if err != nil || len(fetched) == 0 || len(fetched[0].RecordBatches) == 0 {
			break
		}
		if offset, done, err = walk(fetched[0].RecordBatches, offset, take); err != nil {
			break
		}
	}
	return excerpt
}
