package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/protocol"
)

// DeleteShareGroupOffsets has a share group with no members forget whole topics.
func init() {
	enter(row{key: kmsg.DeleteShareGroupOffsets, access: perResource, serve: with((*call).deleteShareGroupOffsets, refuseDeleteShareGroupOffsets)})
}

func (c *call) deleteShareGroupOffsets(request *kmsg.DeleteShareGroupOffsetsRequest) kmsg.Response {
	if err := c.checkShareGroup(kmsg.ACLOperationDelete, request.GroupID); err != nil {
		c.refused(err)
		return refuseDeleteShareGroupOffsets(request, err)
	}
	ids, refusals := make([]protocol.UUID, len(request.Topics)), make([]error, len(request.Topics))
	for i, asked := range request.Topics {
		topic, err := c.offsetTopic(asked.Topic, protocol.UUID{}, false)
		if refusals[i] = err; err == nil {
			ids[i] = topic.ID
		}
	}
	outcomes, err := c.Coordinator.DeleteShareOffsets(c, request.GroupID, ids)
	if err != nil {
		c.groupCode(err)
		return refuseDeleteShareGroupOffsets(request, err)
	}

	response := kmsg.NewPtrDeleteShareGroupOffsetsResponse()
	for i, asked := range request.Topics {
		reply := kmsg.DeleteShareGroupOffsetsResponseTopic{Topic: asked.Topic}
		err := refusals[i]
		if outcome, hadState := outcomes[ids[i]]; hadState {
			reply.TopicID, err = ids[i], outcome
		} else if err == nil {
			err = protocol.Errorf(kerr.UnknownTopicOrPartition, "the group has no offsets in topic %q", asked.Topic)
		}
		if err == nil {
			c.record(events.OffsetsDeleted, "group:"+request.GroupID, events.Details{"topic": asked.Topic})
		}
		reply.ErrorCode, reply.ErrorMessage = c.groupCode(err), protocol.ErrorMessage(err)
		response.Topics = append(response.Topics, reply)
	}
	return response
}

func refuseDeleteShareGroupOffsets(_ *kmsg.DeleteShareGroupOffsetsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDeleteShareGroupOffsetsResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
