package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// AddRaftVoter gives an observing controller a vote, RemoveRaftVoter makes a voter an
// observer, and UnregisterController forgets one that is gone for good.
//
// AddRaftVoter v1 lets the client ask for the reply before the change has committed. It comes after that all the same.
func init() {
	alter := onCluster(kmsg.ACLOperationAlter)
	enter(row{key: kmsg.AddRaftVoter, maxVersion: 1, onControllers: true, access: alter, serve: forwarded(refuseAddRaftVoter)})
	enter(row{key: kmsg.RemoveRaftVoter, maxVersion: 0, onControllers: true, access: alter, serve: forwarded(refuseRemoveRaftVoter)})
	enter(row{key: kmsg.UnregisterController, maxVersion: 0, onControllers: true, access: alter, serve: forwarded(refuseUnregisterController)})
}

func refuseAddRaftVoter(_ *kmsg.AddRaftVoterRequest, err error) kmsg.Response {
	return &kmsg.AddRaftVoterResponse{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
}

func refuseRemoveRaftVoter(_ *kmsg.RemoveRaftVoterRequest, err error) kmsg.Response {
	return &kmsg.RemoveRaftVoterResponse{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
}

func refuseUnregisterController(_ *kmsg.UnregisterControllerRequest, err error) kmsg.Response {
	return &kmsg.UnregisterControllerResponse{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
}
