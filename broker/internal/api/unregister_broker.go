package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// UnregisterBroker forgets a broker that is gone for good. Its replicas stay
// assigned to it until they are moved.
func init() {
	enter(row{
		key: kmsg.UnregisterBroker, maxVersion: 0, onControllers: true,
		access: onCluster(kmsg.ACLOperationAlter), serve: forwarded(refuseUnregisterBroker),
	})
}

func refuseUnregisterBroker(_ *kmsg.UnregisterBrokerRequest, err error) kmsg.Response {
	response := kmsg.NewPtrUnregisterBrokerResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
