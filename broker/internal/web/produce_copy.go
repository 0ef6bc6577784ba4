package web

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// maxCopies bounds the copies in a batch, each of which takes a Fetch.
const maxCopies = 1000

// recordPlace names a stored record.
type recordPlace struct {
	Topic     string `json:"topic"`
	Partition *int32 `json:"partition"`
	Offset    *int64 `json:"offset"`
	// Timestamp, if given, tells the record from one that has since taken its place, as in a topic that was created again.
	Timestamp *int64 `json:"timestamp"`
}

// original reads the record to copy, with the visitor's rights. Its bytes never pass
// through the client, so neither their size nor their content can change them.
func (c *composer) original(place recordPlace) (*kgo.Record, error) {
	if place.Topic == "" || place.Partition == nil || place.Offset == nil {
		return nil, errorf(http.StatusBadRequest, "copyOf needs a topic, a partition and an offset")
	}
	if c.copies++; c.copies > maxCopies {
		return nil, errorf(http.StatusRequestEntityTooLarge, "a batch copies up to %d records", maxCopies)
	}
	_, err := c.topic(place.Topic)
	if err == nil {
		err = c.need(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, place.Topic)
	}
	if err != nil {
		return nil, err
	}
	batches, err := c.batchAt(place.Topic, *place.Partition, *place.Offset)
	if err != nil && !errors.Is(err, kerr.OffsetOutOfRange) {
		return nil, err
	}
	var found *kgo.Record
	if batch, _, err := protocol.NextBatch(batches); err == nil && !batch.IsControl() {
		records := batch.Records()
		for record := records.Next(); record != nil; record = records.Next() {
			if record.Offset == *place.Offset && (place.Timestamp == nil || *place.Timestamp == record.Timestamp) {
				found = &kgo.Record{Topic: place.Topic, Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value)}
				for _, header := range record.Headers {
					found.Headers = append(found.Headers, kgo.RecordHeader{Key: string(header.Key), Value: bytes.Clone(header.Value)})
				}
			}
		}
		if err := records.Close(); err != nil {
			return nil, errorf(http.StatusInternalServerError, "the record to copy cannot be read: %v", err)
		}
	}
	if found == nil {
		return nil, errorf(http.StatusNotFound, "the record to copy is not, or no longer, at offset %d of %s-%d", *place.Offset, place.Topic, *place.Partition)
	}
	return found, nil
}

// batchAt asks for one byte, which gets the whole of the first batch and no other.
func (v *visit) batchAt(topic string, partition int32, offset int64) (batch []byte, err error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, offset, 1
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.Topics = -1, []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	err = v.atLeader(topic, partition, func(leader int32) error {
		response, err := ask[*kmsg.FetchResponse](v, leader, 12, request)
		if err != nil {
			return err
		}
		code := response.ErrorCode
		for _, topic := range response.Topics {
			for _, fetched := range topic.Partitions {
				batch, code = fetched.RecordBatches, cmp.Or(code, fetched.ErrorCode)
			}
		}
		return kerr.ErrorForCode(code)
	})
	return batch, err
}
