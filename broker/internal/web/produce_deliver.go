package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// partitionWrite is a request's one batch for a partition, which stores all of it or none.
type partitionWrite struct {
	builder protocol.Builder
	batch   protocol.Batch
	// records holds the index that each of its records has in the request.
	records []int
	reply   kmsg.ProduceResponseTopicPartition
	// inDoubt says that some attempt may have stored it.
	inDoubt bool
}

// deliver writes records with acks=all, as the first batches of a producer's epoch.
func (v *visit) deliver(topic *metadata.Topic, producer protocol.Producer, records []*kgo.Record) []delivery {
	writes, now := map[int32]*partitionWrite{}, time.Now().UnixMilli()
	for i, record := range records {
		write := writes[record.Partition]
		if write == nil {
			write = &partitionWrite{builder: protocol.Builder{Producer: &producer}}
			writes[record.Partition] = write
		}
		added := protocol.Record{Timestamp: now, Key: record.Key, Value: record.Value}
		for _, header := range record.Headers {
			added.Headers = append(added.Headers, protocol.Header{Key: []byte(header.Key), Value: header.Value})
		}
		write.builder.Add(added)
		write.records = append(write.records, i)
	}
	for _, write := range writes {
		write.batch = write.builder.Finish()
	}

	failures := v.atLeaders(topic, slices.Sorted(maps.Keys(writes)), func(leader int32, partitions []int32) (map[int32]error, error) {
		return v.sendWrites(topic.Name, leader, partitions, writes)
	})
	deliveries := make([]delivery, len(records))
	for partition, write := range writes {
		for position, i := range write.records {
			d := delivery{Outcome: outcomeStored, Partition: partition, Offset: new(write.reply.BaseOffset + int64(position))}
			if failures[partition] != nil {
				outcome, err := write.explain(position, failures[partition])
				d = delivery{Error: v.server.explain(err), Outcome: outcome, Partition: partition, status: statusOf(err)}
			}
			deliveries[i] = d
		}
	}
	return deliveries
}

func (v *visit) sendWrites(topic string, leader int32, partitions []int32, writes map[int32]*partitionWrite) (map[int32]error, error) {
	asked := kmsg.ProduceRequestTopic{Topic: topic}
	for _, partition := range partitions {
		asked.Partitions = append(asked.Partitions, kmsg.ProduceRequestTopicPartition{Partition: partition, Records: writes[partition].batch})
	}
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis, request.Topics = -1, kafkaTimeoutMillis, []kmsg.ProduceRequestTopic{asked}
	response, err := ask[*kmsg.ProduceResponse](v, leader, 11, request)
	if err != nil {
		for _, partition := range partitions {
			writes[partition].inDoubt = true
		}
		return nil, err
	}
	failures := map[int32]error{}
	for _, reply := range response.Topics[0].Partitions {
		write, err := writes[reply.Partition], kafkaError(reply.ErrorCode, reply.ErrorMessage)
		write.reply, failures[reply.Partition] = reply, err
		// Of the errors that a producer would retry, only this one always comes before the append.
		if err != nil && statusOf(err) >= http.StatusInternalServerError && !errors.Is(err, kerr.NotEnoughReplicas) {
			write.inDoubt = true
		}
	}
	return failures, nil
}

// explain says what a failed write means for one of its records.
func (w *partitionWrite) explain(position int, err error) (outcome, error) {
	faulty := w.reply.ErrorRecords
	at, found := slices.BinarySearchFunc(faulty, position, func(r kmsg.ProduceResponseTopicPartitionErrorRecord, position int) int {
		return int(r.RelativeOffset) - position
	})
	switch {
	case errors.Is(err, kerr.InvalidProducerEpoch):
		return outcomeUnknown, errorf(http.StatusConflict, "later keys have displaced this Idempotency-Key, so %s", cannotTell)
	case w.inDoubt:
		return outcomeUnknown, errorf(http.StatusServiceUnavailable, "the record may or may not have been stored: %s", wordsOf(err))
	case errors.Is(err, kerr.MessageTooLarge):
		err = errorf(http.StatusRequestEntityTooLarge, "what was sent to partition %d comes to %d bytes, which exceeds the topic's max.message.bytes", w.reply.Partition, len(w.batch))
	case found:
		err = kafkaError(w.reply.ErrorCode, faulty[at].ErrorMessage)
	case len(faulty) > 0:
		err = errorf(statusOf(err), "records[%d] was refused, and with it all those for partition %d", w.records[faulty[0].RelativeOffset], w.reply.Partition)
	case statusOf(err) == http.StatusServiceUnavailable:
		err = fmt.Errorf("the record was not stored: %w", err)
	}
	return outcomeRefused, err
}
