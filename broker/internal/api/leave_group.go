package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// LeaveGroup removes members without waiting for their sessions to end. Until
// v2 a member speaks for itself; from v3 anyone may name several, by member id
// or instance id; v5 adds their reasons.
func init() {
	enter(row{key: kmsg.LeaveGroup, maxVersion: 5, access: perResource, serve: with((*call).leaveGroup, refuseLeaveGroup)})
}

func (c *call) leaveGroup(request *kmsg.LeaveGroupRequest) kmsg.Response {
	leaving := request.Members
	if request.Version < 3 {
		leaving = []kmsg.LeaveGroupRequestMember{{MemberID: request.MemberID}}
	}
	var outcomes []error
	var clientIDs map[string]string
	err := c.checkGroup(kmsg.ACLOperationRead, request.Group)
	if err == nil {
		outcomes, clientIDs, err = c.Coordinator.LeaveGroup(c, request.Group, leaving)
	}
	if err == nil && request.Version < 3 {
		err = outcomes[0]
	}

	response := kmsg.NewPtrLeaveGroupResponse()
	if response.ErrorCode = c.groupCode(err); err != nil {
		return response
	}
	c.recordEvictions(request.Group, leaving, outcomes, clientIDs)
	for i, leaver := range leaving {
		member := kmsg.NewLeaveGroupResponseMember()
		member.MemberID, member.InstanceID, member.ErrorCode = leaver.MemberID, leaver.InstanceID, c.groupCode(outcomes[i])
		response.Members = append(response.Members, member)
	}
	return response
}

func refuseLeaveGroup(_ *kmsg.LeaveGroupRequest, err error) kmsg.Response {
	response := kmsg.NewPtrLeaveGroupResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
