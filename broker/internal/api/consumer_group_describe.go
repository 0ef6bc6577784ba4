package api

import (
	"slices"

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
	describer := groupDescriber[kmsg.ConsumerGroupDescribeResponseGroup]{
		check: c.checkGroup, describe: c.Coordinator.DescribeConsumerGroup, hasHiddenTopic: c.consumesHiddenTopic, undescribed: undescribedConsumerGroup,
	}
	if request.IncludeAuthorizedOperations {
		describer.operations = func(group *kmsg.ConsumerGroupDescribeResponseGroup) *int32 { return &group.AuthorizedOperations }
	}
	response := kmsg.NewPtrConsumerGroupDescribeResponse()
	response.Groups = describer.all(c, request.Groups)
	return response
}

func (c *call) consumesHiddenTopic(group kmsg.ConsumerGroupDescribeResponseGroup) bool {
	hidden := func(topic kmsg.AssignmentTopicPartition) bool {
		return !c.mayTopic(kmsg.ACLOperationDescribe, topic.Topic)
	}
	for _, member := range group.Members {
		if slices.ContainsFunc(member.Assignment.TopicPartitions, hidden) || slices.ContainsFunc(member.TargetAssignment.TopicPartitions, hidden) {
			return true
		}
	}
	return false
}

func undescribedConsumerGroup(id string, code int16, message *string) kmsg.ConsumerGroupDescribeResponseGroup {
	group := kmsg.NewConsumerGroupDescribeResponseGroup()
	group.Group, group.ErrorCode, group.ErrorMessage = id, code, message
	return group
}

func refuseConsumerGroupDescribe(request *kmsg.ConsumerGroupDescribeRequest, err error) kmsg.Response {
	response := kmsg.NewPtrConsumerGroupDescribeResponse()
	for _, id := range request.Groups {
		response.Groups = append(response.Groups, undescribedConsumerGroup(id, protocol.ErrorCode(err), nil))
	}
	return response
}
