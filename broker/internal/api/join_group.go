package api

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// JoinGroup enters a member in a classic group's next generation, and is
// answered when all have joined. v1 adds the rebalance timeout, v4 has a new
// member ask for its id first, v5 adds static members, and v9 lets a returning
// static leader skip the assignment.
func init() {
	enter(row{key: kmsg.JoinGroup, maxVersion: 9, access: perResource, serve: with((*call).joinGroup, refuseJoinGroup)})
}

func (c *call) joinGroup(request *kmsg.JoinGroupRequest) kmsg.Response {
	var response *kmsg.JoinGroupResponse
	err := c.checkGroup(kmsg.ACLOperationRead, request.Group)
	if err == nil {
		response, err = c.Coordinator.JoinGroup(c, c.groupClient(), request)
	}
	if err != nil {
		c.groupCode(err)
		return refuseJoinGroup(request, err)
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		c.groupCode(fmt.Errorf("joining group %q: %w", request.Group, err))
	}
	// The leader is sent what every member subscribes to.
	for i := range response.Members {
		response.Members[i].ProtocolMetadata = c.AttachBytes(response.Members[i].ProtocolMetadata)
	}
	return response
}

func refuseJoinGroup(request *kmsg.JoinGroupRequest, err error) kmsg.Response {
	response := kmsg.NewPtrJoinGroupResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	if errors.Is(err, kerr.InvalidGroupID) || errors.Is(err, kerr.InvalidSessionTimeout) {
		response.MemberID = request.MemberID
	}
	return response
}
