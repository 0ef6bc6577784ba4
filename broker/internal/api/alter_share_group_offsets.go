package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// AlterShareGroupOffsets has a share group with no members begin anew at the
// given offsets, and creates the group if there is none.
func init() {
	enter(row{key: kmsg.AlterShareGroupOffsets, access: perResource, serve: with((*call).alterShareGroupOffsets, refuseAlterShareGroupOffsets)})
}

func (c *call) alterShareGroupOffsets(request *kmsg.AlterShareGroupOffsetsRequest) kmsg.Response {
	err := c.checkShareGroup(kmsg.ACLOperationRead, request.GroupID)
	if err == nil {
		_, err = c.internalTopic(protocol.ShareGroupStateTopic)
	}
	if err != nil {
		c.refused(err)
		return refuseAlterShareGroupOffsets(request, err)
	}

	response := kmsg.NewPtrAlterShareGroupOffsetsResponse()
	var starts []coordinator.ShareStart
	var waiting []*kmsg.AlterShareGroupOffsetsResponseTopicPartition
	for _, asked := range request.Topics {
		topic, topicErr := c.offsetTopic(asked.Topic, protocol.UUID{}, false)
		replies := kmsg.AlterShareGroupOffsetsResponseTopic{Topic: asked.Topic, Partitions: make([]kmsg.AlterShareGroupOffsetsResponseTopicPartition, len(asked.Partitions))}
		if topicErr == nil {
			replies.TopicID = topic.ID
		}
		for i, partition := range asked.Partitions {
			reply := &replies.Partitions[i]
			reply.Partition = partition.Partition
			if err := checkOffsetPartition(topic, topicErr, partition.Partition); err != nil {
				reply.ErrorCode, reply.ErrorMessage = c.refused(err), protocol.ErrorMessage(err)
				continue
			}
			starts, waiting = append(starts, coordinator.ShareStart{TopicID: topic.ID, Partition: partition.Partition, Offset: partition.StartOffset}), append(waiting, reply)
		}
		response.Topics = append(response.Topics, replies)
	}
	outcomes, err := c.Coordinator.ResetShareOffsets(c, request.GroupID, starts)
	if err != nil {
		c.groupCode(err)
		return refuseAlterShareGroupOffsets(request, err)
	}
	var reset events.Listing
	for i, err := range outcomes {
		if waiting[i].ErrorCode, waiting[i].ErrorMessage = c.groupCode(err), protocol.ErrorMessage(err); err == nil {
			reset.Add(c.image.TopicByID(starts[i].TopicID).Name, starts[i].Partition, starts[i].Offset)
		}
	}
	c.recordPartitions(events.OffsetsReset, "group:"+request.GroupID, &reset)
	return response
}

func refuseAlterShareGroupOffsets(_ *kmsg.AlterShareGroupOffsetsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrAlterShareGroupOffsetsResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
