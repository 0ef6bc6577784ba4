package api

import (
	"cmp"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// DescribeGroups shows classic groups and their members. v3 can add what the
// client may do to each. Any other group is Dead, and from v6 also an error.
func init() {
	enter(row{key: kmsg.DescribeGroups, maxVersion: 6, access: perResource, serve: with((*call).describeGroups, refuseDescribeGroups)})
}

func (c *call) describeGroups(request *kmsg.DescribeGroupsRequest) kmsg.Response {
	response := kmsg.NewPtrDescribeGroupsResponse()
	var described []kmsg.DescribeGroupsResponseGroup
	asked := mentions[string]{}
	for _, id := range request.Groups {
		if err := cmp.Or(c.checkGroup(kmsg.ACLOperationDescribe, id), asked.count(id)); err != nil {
			response.Groups = append(response.Groups, undescribedGroup(id, c.refused(err)))
			continue
		}
		group, err := c.Coordinator.DescribeGroup(c, id)
		if err != nil {
			group = undescribedGroup(id, c.groupCode(err))
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			group.State, group.ErrorMessage = "Dead", protocol.ErrorMessage(err)
			if request.Version < 6 {
				group.ErrorCode = 0
			}
		}
		if request.IncludeAuthorizedOperations && group.ErrorCode == 0 {
			group.AuthorizedOperations = c.Guard.Operations(c.Conn.Session, kmsg.ACLResourceTypeGroup, id)
		}
		for i := range group.Members {
			member := &group.Members[i]
			member.ProtocolMetadata, member.MemberAssignment = c.AttachBytes(member.ProtocolMetadata), c.AttachBytes(member.MemberAssignment)
		}
		described = append(described, group)
	}
	response.Groups = append(response.Groups, described...)
	return response
}

func undescribedGroup(id string, code int16) kmsg.DescribeGroupsResponseGroup {
	group := kmsg.NewDescribeGroupsResponseGroup()
	group.Group, group.ErrorCode = id, code
	return group
}

func refuseDescribeGroups(request *kmsg.DescribeGroupsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeGroupsResponse()
	for _, id := range request.Groups {
		response.Groups = append(response.Groups, undescribedGroup(id, protocol.ErrorCode(err)))
	}
	return response
}
