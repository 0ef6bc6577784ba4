package web

import (
	"context"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/protocol"
)

// maxExcerptFetches bounds an excerpt of large records.
const maxExcerptFetches = 128

// excerpt reads the records between two offsets for the doctor, as the visitor. It
// stops at any trouble, since the doctor's finding stands without it.
func (v *visit) excerpt(ctx context.Context, at protocol.TopicPartition, offset, end int64) doctor.Excerpt {
	image := v.node.Metadata.Image()
	topic := image.Topic(at.Topic)
	if topic == nil || image.Topic(protocol.SchemasTopic) == nil {
		return doctor.Excerpt{}
	}
	bounded := *v
	bounded.Context = ctx
	r := bounded.readingOf(topic)
	decoder := r.newDecoder()
	excerpt := doctor.Excerpt{HasSubject: map[decoding.Part]bool{
		decoding.Key: decoder.HasSubject(ctx, decoding.Key), decoding.Value: decoder.HasSubject(ctx, decoding.Value),
	}}
	take := func(batch protocol.Batch, record *protocol.Record) bool {
		if ctx.Err() != nil {
			return false
		}
		key, value := decoder.Decode(ctx, record, decoding.Key), decoder.Decode(ctx, record, decoding.Value)
		key.JSON, value.JSON = nil, nil
		excerpt.Records = append(excerpt.Records, doctor.Record{Offset: record.Offset, Transactional: batch.IsTransactional(), Key: key, Value: value})
		return true
	}
	for fetches := 0; offset < end && fetches < maxExcerptFetches && ctx.Err() == nil; fetches++ {
		f, err := r.fetchAt(at.Partition, offset, fetchOptions{})
		if err != nil || f.walk(offset, end, take) != nil {
			break
		}
		offset = f.end
	}
	return excerpt
}
