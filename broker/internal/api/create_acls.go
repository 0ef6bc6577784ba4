package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// CreateAcls adds ACLs, which hold on this broker by the time it answers. v0 knows literal names only.
func init() {
	enter(row{
		key: kmsg.CreateACLs, maxVersion: 3, onControllers: true,
		access: onCluster(kmsg.ACLOperationAlter), serve: needingAuthorizer(forwarded(refuseCreateACLs)),
	})
}

func refuseCreateACLs(request *kmsg.CreateACLsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrCreateACLsResponse()
	result := kmsg.CreateACLsResponseResult{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
	for range request.Creations {
		response.Results = append(response.Results, result)
	}
	return response
}
