package seed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/protocol"
)

// Records are loaded once because the log itself says how far the load has got. Every
// apply writes as the same idempotent producer, and a record's sequence number is its
// place among the file's records for that partition. So the next apply can read where
// to go on, and of two at once the broker takes each record from only one.
//
// A topic that a reset has hidden comes back with its offsets and its producers' sequences
// when it is created again. Its log's start is added to the id, to make that a new producer.
//
// Clusters give out producer ids from 0 upwards, and never get this far.
const seedProducerID = 1 << 62

const (
	// batchBytes is the size at which a batch is sent.
	batchBytes = 512 << 10
	// maxParallel bounds the partitions that are written at once.
	maxParallel = 16
)

func (p *Plan) planRecords(ctx context.Context) error {
	var found mistakes
	for _, t := range p.file.topics {
		goal := p.targets[t.name]
		records, err := p.encode(ctx, t, goal.partitions)
		if found.add(err); err != nil || len(t.records) == 0 {
			continue
		}
		var state progress
		if goal.exists {
			if err := p.cluster.retry(ctx, func() (err error) { _, state, err = p.cluster.progress(ctx, records, false); return err }); err != nil {
				return t.errorf("reading topic %s: %w", t.name, err)
			}
		}
		switch missing := len(t.records) - state.total(); {
		case state.obstacle != "":
			p.show(Skip, "records", t.name, state.obstacle)
		case missing == 0:
			p.show(Keep, "records", t.name, count(len(t.records), "record")+", loaded before")
		case missing < len(t.records):
			p.show(Load, "records", t.name, fmt.Sprintf("%s, after the %d loaded before", count(missing, "record"), state.total()))
			p.later(func(ctx context.Context) error { return p.load(ctx, t) })
		default:
			p.show(Load, "records", t.name, count(missing, "record"))
			p.later(func(ctx context.Context) error { return p.load(ctx, t) })
		}
	}
	return found.err()
}

// load encodes again, since only now are the schemas' ids and the number of partitions certain.
func (p *Plan) load(ctx context.Context, t topic) error {
	var records topicRecords
	err := p.cluster.retry(ctx, func() error {
		described, err := p.cluster.metadata(ctx, t.name)
		if err != nil {
			return err
		}
		if len(described.Partitions) < int(t.partitions) {
			return kerr.UnknownTopicOrPartition
		}
		if len(records.byPartition) != len(described.Partitions) {
			if records, err = p.encode(ctx, t, int32(len(described.Partitions))); err != nil {
				return err
			}
		}
		described, state, err := p.cluster.progress(ctx, records, !p.targets[t.name].exists)
		if err != nil {
			return err
		}
		if state.obstacle != "" {
			return errors.New(state.obstacle)
		}
		return p.cluster.produce(ctx, described, records, state.producerIDs, state.loaded)
	})
	if err != nil {
		return t.errorf("loading the records of topic %s: %w", t.name, err)
	}
	p.loaded = append(p.loaded, records)
	return nil
}

// Reload loads once more the records that Apply has loaded, into topics that have been
// emptied since. round counts from 1, and is never the same twice.
func (p *Plan) Reload(ctx context.Context, round int64) error {
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for _, records := range p.loaded {
		group.Go(func() error {
			sent := make([]int, len(records.byPartition))
			producerIDs := slices.Repeat([]int64{seedProducerID + round}, len(sent))
			return p.cluster.retry(ctx, func() error {
				described, err := p.cluster.metadata(ctx, records.name)
				if err == nil {
					err = p.cluster.produce(ctx, described, records, producerIDs, sent)
				}
				if err != nil {
					return records.errorf("loading the records of topic %s: %w", records.name, err)
				}
				return nil
			})
		})
	}
	return group.Wait()
}

// produce sends each partition's records from the place in sent on, and moves that along.
func (c Cluster) produce(ctx context.Context, to *kmsg.MetadataResponseTopic, records topicRecords, producerIDs []int64, sent []int) error {
	var group errgroup.Group
	group.SetLimit(maxParallel)
	now := time.Now().UnixMilli()
	for _, partition := range to.Partitions {
		index := partition.Partition
		if int(index) >= len(sent) {
			continue
		}
		group.Go(func() error {
			for all := records.byPartition[index]; sent[index] < len(all); {
				batch := nextBatch(all[sent[index]:], protocol.Producer{ID: producerIDs[index], BaseSequence: int32(sent[index])}, min(batchBytes, records.maxBatchBytes), now)
				if err := c.send(ctx, to, partition, batch); err != nil {
					return err
				}
				sent[index] += int(batch.RecordCount())
			}
			return nil
		})
	}
	return group.Wait()
}

// nextBatch takes as many records as fit, and at least one.
func nextBatch(records []protocol.Record, producer protocol.Producer, maxBytes int, now int64) protocol.Batch {
	build := func(records []protocol.Record) (batch *protocol.Builder, fitting int) {
		batch = &protocol.Builder{Producer: &producer}
		for i, record := range records {
			if record.Timestamp == noTimestamp {
				record.Timestamp = now
			}
			if batch.Add(record); i > 0 && batch.Size() > maxBytes {
				return batch, i
			}
		}
		return batch, len(records)
	}
	batch, fitting := build(records)
	if fitting < len(records) {
		batch, _ = build(records[:fitting])
	}
	return batch.Finish()
}

func (c Cluster) send(ctx context.Context, to *kmsg.MetadataResponseTopic, partition kmsg.MetadataResponseTopicPartition, batch protocol.Batch) error {
	if partition.Leader < 0 {
		return kerr.LeaderNotAvailable
	}
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = -1, int32(c.Patience.Milliseconds())
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: *to.Topic, TopicID: to.TopicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition.Partition, Records: batch}}}}
	response, err := ask[*kmsg.ProduceResponse](ctx, c, partition.Leader, request)
	if err != nil {
		return err
	}
	topic, err := only(response.Topics)
	if err != nil {
		return err
	}
	result, err := only(topic.Partitions)
	if err != nil {
		return err
	}
	return errorOf(result.ErrorCode, result.ErrorMessage)
}
