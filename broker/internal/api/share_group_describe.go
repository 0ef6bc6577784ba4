package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ShareGroupDescribe shows share groups, with each member's assignment.
func init() {
	enter(row{key: kmsg.ShareGroupDescribe, minVersion: 1, maxVersion: 1, access: perResource, serve: with((*call).shareGroupDescribe, refuseShareGroupDescribe)})
}

func (c *call) shareGroupDescribe(request *kmsg.ShareGroupDescribeRequest) kmsg.Response {
	describer := groupDescriber[kmsg.ShareGroupDescribeResponseGroup]{
		check: c.checkShareGroup, describe: c.Coordinator.DescribeShareGroup, hasHiddenTopic: c.sharesHiddenTopic, undescribed: undescribedShareGroup,
	}
	if request.IncludeAuthorizedOperations {
		describer.operations = func(group *kmsg.ShareGroupDescribeResponseGroup) *int32 { return &group.AuthorizedOperations }
	}
	response := kmsg.NewPtrShareGroupDescribeResponse()
	response.Groups = describer.all(c, request.GroupIDs)
	return response
}

func (c *call) sharesHiddenTopic(group kmsg.ShareGroupDescribeResponseGroup) bool {
	for _, member := range group.Members {
		for _, topic := range member.Assignment.TopicPartitions {
			if !c.mayTopic(kmsg.ACLOperationDescribe, topic.Topic) {
				return true
			}
		}
	}
	return false
}

func undescribedShareGroup(id string, code int16, message *string) kmsg.ShareGroupDescribeResponseGroup {
	group := kmsg.NewShareGroupDescribeResponseGroup()
	group.GroupID, group.ErrorCode, group.ErrorMessage = id, code, message
	return group
}

func refuseShareGroupDescribe(request *kmsg.ShareGroupDescribeRequest, err error) kmsg.Response {
	response := kmsg.NewPtrShareGroupDescribeResponse()
	for _, id := range request.GroupIDs {
		response.Groups = append(response.Groups, undescribedShareGroup(id, protocol.ErrorCode(err), nil))
	}
	return response
}
