package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/protocol"
)

// OffsetDelete forgets a group's positions in topics that it no longer reads.
func init() {
	enter(row{key: kmsg.OffsetDelete, access: perResource, serve: with((*call).offsetDelete, refuseOffsetDelete)})
}

func (c *call) offsetDelete(request *kmsg.OffsetDeleteRequest) kmsg.Response {
	if err := c.checkGroup(kmsg.ACLOperationDelete, request.Group); err != nil {
		c.refused(err)
		return refuseOffsetDelete(request, err)
	}

	response := kmsg.NewPtrOffsetDeleteResponse()
	places := map[string]int{}
	answer := func(at protocol.TopicPartition, err error) {
		place, ok := places[at.Topic]
		if !ok {
			place, places[at.Topic] = len(response.Topics), len(response.Topics)
			response.Topics = append(response.Topics, kmsg.OffsetDeleteResponseTopic{Topic: at.Topic})
		}
		topic := &response.Topics[place]
		topic.Partitions = append(topic.Partitions, kmsg.OffsetDeleteResponseTopicPartition{Partition: at.Partition, ErrorCode: c.groupCode(err)})
	}

	var accepted []protocol.TopicPartition
	for _, requested := range request.Topics {
		topic, topicErr := c.offsetTopic(requested.Topic, protocol.UUID{}, false)
		for _, partition := range requested.Partitions {
			at := protocol.TopicPartition{Topic: requested.Topic, Partition: partition.Partition}
			if err := checkOffsetPartition(topic, topicErr, at.Partition); err != nil {
				answer(at, err)
			} else {
				accepted = append(accepted, at)
			}
		}
	}
	outcomes, err := c.Coordinator.DeleteOffsets(c, request.Group, accepted)
	if err != nil {
		c.groupCode(err)
		return refuseOffsetDelete(request, err)
	}
	var deleted events.Listing
	for i, at := range accepted {
		if answer(at, outcomes[i]); outcomes[i] == nil {
			deleted.Add(at.Topic, at.Partition, nil)
		}
	}
	c.recordPartitions(events.OffsetsDeleted, "group:"+request.Group, &deleted)
	return response
}

func refuseOffsetDelete(_ *kmsg.OffsetDeleteRequest, err error) kmsg.Response {
	response := kmsg.NewPtrOffsetDeleteResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
