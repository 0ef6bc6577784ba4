package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// DeleteRecords moves the start of a log forward, and answers once every live
// replica has followed. The versions differ only in their encoding.
func init() {
	enter(row{key: kmsg.DeleteRecords, minVersion: 0, maxVersion: 2, access: perResource, serve: with((*call).deleteRecords, refuseDeleteRecords)})
}

func (c *call) deleteRecords(request *kmsg.DeleteRecordsRequest) kmsg.Response {
	type deletion struct {
		partition *replica.Partition
		offset    int64
		reply     *kmsg.DeleteRecordsResponseTopicPartition
	}
	var begun []deletion
	response := deleteRecordsResponse(request, nil)
	for i, topic := range request.Topics {
		var deleted events.Listing
		for j, asked := range topic.Partitions {
			reply := &response.Topics[i].Partitions[j]
			partition, offset, err := c.beginDeletion(topic.Topic, asked, &deleted)
			if reply.ErrorCode = c.partitionCode(err); err == nil {
				begun = append(begun, deletion{partition, offset, reply})
			}
		}
		c.recordPartitions(events.RecordsDeleted, "topic:"+topic.Topic, &deleted)
	}

	ctx, cancel := context.WithTimeout(c, time.Duration(request.TimeoutMillis)*time.Millisecond)
	defer cancel()
	for _, d := range begun {
		lowWatermark, err := d.partition.AwaitDeletion(ctx, d.offset)
		d.reply.LowWatermark, d.reply.ErrorCode = lowWatermark, protocol.ErrorCode(err)
	}
	return response
}

func (c *call) beginDeletion(topic string, asked kmsg.DeleteRecordsRequestTopicPartition, deleted *events.Listing) (*replica.Partition, int64, error) {
	partition, err := c.hostedPartition(kmsg.ACLOperationDelete, topic, asked.Partition)
	if err != nil {
		return nil, 0, err
	}
	if protocol.IsInternalTopic(topic) {
		return nil, 0, protocol.Errorf(kerr.InvalidTopicException, "records cannot be deleted from the internal topic %s", topic)
	}
	offset, moved, err := partition.DeleteRecords(asked.Offset)
	if moved {
		deleted.Add(topic, asked.Partition, offset)
	}
	return partition, offset, err
}

func refuseDeleteRecords(request *kmsg.DeleteRecordsRequest, err error) kmsg.Response {
	return deleteRecordsResponse(request, err)
}

func deleteRecordsResponse(request *kmsg.DeleteRecordsRequest, err error) *kmsg.DeleteRecordsResponse {
	response := kmsg.NewPtrDeleteRecordsResponse()
	for _, topic := range request.Topics {
		replies := kmsg.DeleteRecordsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			replies.Partitions = append(replies.Partitions,
				kmsg.DeleteRecordsResponseTopicPartition{Partition: asked.Partition, LowWatermark: -1, ErrorCode: protocol.ErrorCode(err)})
		}
		response.Topics = append(response.Topics, replies)
	}
	return response
}
