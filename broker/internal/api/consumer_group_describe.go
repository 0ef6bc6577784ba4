package api

import (
	"cmp"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ConsumerGroupDescribe shows KIP-848 groups, with each member's present and
// target assignments. v1 says which members still speak the classic protocol.
func init() {
	enter(row{key: kmsg.ConsumerGroupDescribe, maxVersion: 1, access: perResource, serve: with((*call).consumerGroupDescribe, refuseConsumerGroupDescribe)})
}

func (c *call) consumerGroupDescribe(request *kmsg.ConsumerGroupDescribeRequest) kmsg.Response {
	if err := c.checkConsumerProtocol(); err != nil {
		return refuseConsumerGroupDescribe(request, err)
	}
	response := kmsg.NewPtrConsumerGroupDescribeResponse()
	var described []kmsg.ConsumerGroupDescribeResponseGroup
	asked := mentions[string]{}
	for _, id := range request.Groups {
		if err := cmp.Or(c.checkGroup(kmsg.ACLOperationDescribe, id), asked.count(id)); err != nil {
			response.Groups = append(response.Groups, undescribedConsumerGroup(id, c.refused(err)))
			continue
		}
		group, err := c.Coordinator.DescribeConsumerGroup(c, id)
		if err == nil && slices.ContainsFunc(group.Members, c.hasHiddenTopic) {
			err = protocol.Errorf(kerr.TopicAuthorizationFailed, "group %q reads a topic on which DESCRIBE is not allowed", id)
		}
		if err != nil {
			group = undescribedConsumerGroup(id, c.groupCode(err))
			if errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, kerr.TopicAuthorizationFailed) {
				group.ErrorMessage = protocol.ErrorMessage(err)
			}
		} else if request.IncludeAuthorizedOperations {
			group.AuthorizedOperations = c.Guard.Operations(c.Conn.Session, kmsg.ACLResourceTypeGroup, id)
		}
		described = append(described, group)
	}
	response.Groups = append(response.Groups, described...)
	return response
}

func (c *call) hasHiddenTopic(member kmsg.ConsumerGroupDescribeResponseGroupMember) bool {
	hidden := func(topic kmsg.AssignmentTopicPartition) bool {
		return !c.mayTopic(kmsg.ACLOperationDescribe, topic.Topic)
	}
	return slices.ContainsFunc(member.Assignment.TopicPartitions, hidden) || slices.ContainsFunc(member.TargetAssignment.TopicPartitions, hidden)
}

func undescribedConsumerGroup(id string, code int16) kmsg.ConsumerGroupDescribeResponseGroup {
	group := kmsg.NewConsumerGroupDescribeResponseGroup()
	group.Group, group.ErrorCode = id, code
	return group
}

func refuseConsumerGroupDescribe(request *kmsg.ConsumerGroupDescribeRequest, err error) kmsg.Response {
	response := kmsg.NewPtrConsumerGroupDescribeResponse()
	for _, id := range request.Groups {
		response.Groups = append(response.Groups, undescribedConsumerGroup(id, protocol.ErrorCode(err)))
	}
	return response
}
