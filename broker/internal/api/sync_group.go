package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// SyncGroup carries the leader's assignment to a classic group's members, once
// it is in the log. v3 adds static members; from v5 the member must name the
// protocol that it believes was chosen.
func init() {
	enter(row{key: kmsg.SyncGroup, maxVersion: 5, access: perResource, serve: with((*call).syncGroup, refuseSyncGroup)})
}

func (c *call) syncGroup(request *kmsg.SyncGroupRequest) kmsg.Response {
	var err error
	if request.Version >= 5 && (request.ProtocolType == nil || request.Protocol == nil) {
		err = protocol.Errorf(kerr.InconsistentGroupProtocol, "SyncGroup v5 must name the protocol and its type")
	} else {
		err = c.checkGroup(kmsg.ACLOperationRead, request.Group)
	}
	var response *kmsg.SyncGroupResponse
	if err == nil {
		response, err = c.Coordinator.SyncGroup(c, request)
	}
	if err != nil {
		c.groupCode(err)
		return refuseSyncGroup(request, err)
	}
	return response
}

func refuseSyncGroup(_ *kmsg.SyncGroupRequest, err error) kmsg.Response {
	response := kmsg.NewPtrSyncGroupResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
