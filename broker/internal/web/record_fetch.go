package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

const (
	partitionFetchBytes = 256 << 10
	maxFetchBytes       = 4 << 20
)

// fetched is a run of whole batches from one partition.
type fetched struct {
	partition int32
	batches   []protocol.Batch
	bytes     int
	// end is the offset to fetch from next.
	end                       int64
	highWatermark, lastStable int64
	// aborted is set only by a read_committed fetch.
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
}

// fetchOptions are what varies between Fetch requests.
type fetchOptions struct {
	wait time.Duration
	// oneCommittedBatch reads as read_committed, and no further than the first batch.
	oneCommittedBatch bool
}

// fetch returns the partitions' batches from their offsets on. It names the
// topic by its id, and so never reads a later topic of the same name.
func (r *reading) fetch(leader int32, from positions, options fetchOptions) ([]fetched, error) {
	topic := kmsg.FetchRequestTopic{TopicID: r.topicID}
	// A map's order varies, so no partition is always last in line for the bytes.
	for partition, offset := range from {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, offset, partitionFetchBytes
		topic.Partitions = append(topic.Partitions, asked)
	}
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MinBytes, request.MaxBytes, request.MaxWaitMillis = -1, 1, maxFetchBytes, int32(options.wait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{topic}
	if options.oneCommittedBatch {
		request.IsolationLevel, request.MaxBytes = 1, 1
	} else if r.server.options.Budget.Short() {
		request.MaxBytes = partitionFetchBytes
	}
	work := &connOf(r.request).work
	if options.wait > 0 {
		work.Release() // a tail holds nothing while it waits for records
	}
	response, err := r.askWithinQuota(leader, request)
	if err != nil {
		return nil, err
	}

	var all []fetched
	bytes := 0
	err = kerr.ErrorForCode(response.ErrorCode)
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			all, err = append(all, splitBatches(p, from[p.Partition])), cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
			bytes += len(p.RecordBatches)
		}
	}
	work.Set(max(work.Bytes(), fetchedCopies*bytes))
	if errors.Is(err, kerr.UnknownTopicID) {
		err = protocol.Errorf(kerr.UnknownTopicOrPartition, "broker %d does not know topic %s", leader, r.lens.topic)
	}
	if err != nil {
		return nil, cmp.Or(r.gone(r.node.Metadata.Committed()), err)
	}
	return all, nil
}

// askWithinQuota waits as a Kafka client does, since a throttled Fetch is answered with nothing.
func (r *reading) askWithinQuota(leader int32, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	for {
		response, err := ask[*kmsg.FetchResponse](r.visit, leader, 13, request)
		if err != nil || response.ErrorCode != 0 || len(response.Topics) > 0 {
			return response, err
		}
		select {
		case <-time.After(max(time.Duration(response.ThrottleMillis)*time.Millisecond, moveBackoff)):
		case <-r.Done():
			return nil, context.Cause(r)
		}
	}
}

func splitBatches(p kmsg.FetchResponseTopicPartition, offset int64) fetched {
	f := fetched{
		partition: p.Partition, bytes: len(p.RecordBatches), end: offset,
		highWatermark: p.HighWatermark, lastStable: p.LastStableOffset, aborted: p.AbortedTransactions,
	}
	// A reply may end in the middle of a batch.
	for batch, rest, err := protocol.NextBatch(p.RecordBatches); err == nil; batch, rest, err = protocol.NextBatch(rest) {
		f.batches, f.end = append(f.batches, batch), max(f.end, batch.LastOffset()+1)
	}
	return f
}

// fetchAt fetches from an offset that has been below the high watermark, wherever
// the leader is. The end that it returns is always beyond that offset.
func (r *reading) fetchAt(partition int32, offset int64, options fetchOptions) (f fetched, err error) {
	err = r.atLeader(r.lens.topic, partition, func(leader int32) error {
		all, err := r.fetch(leader, positions{partition: offset}, options)
		if err != nil {
			return err
		}
		if f = all[0]; f.highWatermark <= offset {
			return kerr.OffsetNotAvailable // a new leader has yet to learn how much is committed
		}
		return nil
	})
	if errors.Is(err, kerr.OffsetOutOfRange) {
		// Retention may have passed the offset since the reading began.
		if start, end, err := r.bounds(partition); err == nil && start > offset {
			return fetched{partition: partition, end: start, highWatermark: end}, nil
		}
	}
	if f.end == offset {
		f.end = f.highWatermark // compaction has left nothing more
	}
	return f, err
}

// extend adds the next fetch to a run.
func (r *reading) extend(f *fetched) error {
	more, err := r.fetchAt(f.partition, f.end, fetchOptions{})
	more.batches, more.bytes = append(f.batches, more.batches...), f.bytes+more.bytes
	*f = more
	work := &connOf(r.request).work
	work.Set(max(work.Bytes(), fetchedCopies*f.bytes))
	return err
}

// walk offers take the records from one offset up to another, until it declines
// one. A record is valid only during the call.
func (f *fetched) walk(from, to int64, take func(protocol.Batch, *protocol.Record) bool) error {
	for _, batch := range f.batches {
		if batch.IsControl() || batch.LastOffset() < from || batch.BaseOffset() >= to {
			continue
		}
		records := batch.Records()
		for record := records.Next(); record != nil; record = records.Next() {
			if record.Offset >= to || record.Offset >= from && !take(batch, record) {
				_ = records.Close() // a fault further on is the next reading's to find
				return nil
			}
		}
		if err := records.Close(); err != nil {
			return fmt.Errorf("reading the batch at offset %d of partition %d: %w", batch.BaseOffset(), f.partition, err)
		}
	}
	return nil
}
