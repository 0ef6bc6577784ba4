package api

import (
	"cmp"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ShareGroupDescribe shows share groups, with each member's assignment.
func init() {
	enter(row{key: kmsg.ShareGroupDescribe, minVersion: 1, maxVersion: 1, access: perResource, serve: with((*call).shareGroupDescribe, refuseShareGroupDescribe)})
}

func (c *call) shareGroupDescribe(request *kmsg.ShareGroupDescribeRequest) kmsg.Response {
	response := kmsg.NewPtrShareGroupDescribeResponse()
	var described []kmsg.ShareGroupDescribeResponseGroup
	asked := mentions[string]{}
	for _, id := range request.GroupIDs {
		if err := cmp.Or(c.checkShareGroup(kmsg.ACLOperationDescribe, id), asked.count(id)); err != nil {
			response.Groups = append(response.Groups, undescribedShareGroup(id, c.refused(err)))
			continue
		}
		group, err := c.Coordinator.DescribeShareGroup(c, id)
		if err == nil && slices.ContainsFunc(group.Members, c.sharesHiddenTopic) {
			err = protocol.Errorf(kerr.TopicAuthorizationFailed, "group %q reads a topic on which DESCRIBE is not allowed", id)
		}
		if err != nil {
			group = undescribedShareGroup(id, c.groupCode(err))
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

func (c *call) sharesHiddenTopic(member kmsg.ShareGroupDescribeResponseGroupMember) bool {
	return slices.ContainsFunc(member.Assignment.TopicPartitions, func(topic kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition) bool {
		return !c.mayTopic(kmsg.ACLOperationDescribe, topic.Topic)
	})
}

func undescribedShareGroup(id string, code int16) kmsg.ShareGroupDescribeResponseGroup {
	group := kmsg.NewShareGroupDescribeResponseGroup()
	group.GroupID, group.ErrorCode = id, code
	return group
}

func refuseShareGroupDescribe(request *kmsg.ShareGroupDescribeRequest, err error) kmsg.Response {
	response := kmsg.NewPtrShareGroupDescribeResponse()
	for _, id := range request.GroupIDs {
		response.Groups = append(response.Groups, undescribedShareGroup(id, protocol.ErrorCode(err)))
	}
	return response
}
