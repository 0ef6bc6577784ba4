package web

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

func init() { enter("POST /api/v1/topics/{topic}/records", (*visit).produce) }

// newRecord is a record to produce. A nil Key or Value is Kafka's null.
type newRecord struct {
	Partition *int32  `json:"partition"`
	Key       *string `json:"key"`
	Value     *string `json:"value"`
	Headers   []struct {
		Key   string  `json:"key"`
		Value *string `json:"value"`
	} `json:"headers"`
	// Encoding is that of the key, the value and the headers' values.
	Encoding string `json:"encoding"`
}

type writtenRecord struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

func (n *newRecord) decode() (record protocol.Record, err error) {
	if n.Encoding != "" && n.Encoding != "text" && n.Encoding != "hex" {
		return record, errorf(http.StatusBadRequest, "encoding must be text or hex, not %.50q", n.Encoding)
	}
	bytesOf := func(field string, text *string) []byte {
		if text == nil {
			return nil
		}
		if n.Encoding != "hex" {
			return []byte(*text)
		}
		data, hexErr := hex.AppendDecode([]byte{}, []byte(strings.Join(strings.Fields(*text), "")))
		if hexErr != nil {
			err = cmp.Or(err, errorf(http.StatusBadRequest, "%s is not pairs of hex digits", field))
		}
		return data
	}
	record = protocol.Record{Timestamp: time.Now().UnixMilli(), Key: bytesOf("the key", n.Key), Value: bytesOf("the value", n.Value)}
	for _, h := range n.Headers {
		record.Headers = append(record.Headers, protocol.Header{Key: []byte(h.Key), Value: bytesOf("a header", h.Value)})
	}
	return record, err
}

func (v *visit) produce() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err != nil {
		return nil, err
	}
	var body newRecord
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	record, err := body.decode()
	if err != nil {
		return nil, err
	}
	written := writtenRecord{Partition: *cmp.Or(body.Partition, new(partitionFor(record.Key, len(topic.Partitions))))}

	if err := v.need(kmsg.ACLOperationWrite, kmsg.ACLResourceTypeTopic, topic.Name); err != nil {
		return nil, err
	}
	sender, err := v.takeProducer()
	if err != nil {
		return nil, err
	}
	defer v.server.releaseProducer(sender)

	batch := protocol.Builder{Producer: &sender}
	batch.Add(record)
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = -1, kafkaTimeoutMillis
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic.Name, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: written.Partition, Records: batch.Finish()}}}}
	sent := false
	err = v.atLeader(topic.Name, written.Partition, func(leader int32) error {
		sent = true
		response, err := ask[*kmsg.ProduceResponse](v, leader, 11, request)
		if err != nil {
			return err
		}
		reply := response.Topics[0].Partitions[0]
		written.Offset = reply.BaseOffset
		return kafkaError(reply.ErrorCode, reply.ErrorMessage)
	})
	if err != nil && sent && statusOf(err) == http.StatusServiceUnavailable {
		return nil, fmt.Errorf("the record may or may not have been stored: %w", err)
	}
	return written, err
}

// partitionFor puts a key where Kafka's own producer would.
func partitionFor(key []byte, partitions int) int32 {
	if key == nil {
		return rand.Int32N(int32(partitions))
	}
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, partitions))
}
