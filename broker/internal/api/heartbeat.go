package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Heartbeat keeps a classic member's session alive, and tells it when to
// rejoin. v3 adds static members.
func init() {
	enter(row{key: kmsg.Heartbeat, maxVersion: 4, access: perResource, serve: with((*call).heartbeat, refuseHeartbeat)})
}

func (c *call) heartbeat(request *kmsg.HeartbeatRequest) kmsg.Response {
	err := c.checkGroup(kmsg.ACLOperationRead, request.Group)
	if err == nil {
		err = c.Coordinator.Heartbeat(c, request)
	}
	response := kmsg.NewPtrHeartbeatResponse()
	response.ErrorCode = c.groupCode(err)
	return response
}

func refuseHeartbeat(_ *kmsg.HeartbeatRequest, err error) kmsg.Response {
	response := kmsg.NewPtrHeartbeatResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
