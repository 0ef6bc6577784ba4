package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// DeleteAcls removes the ACLs that its filters pick, and lists them. v0 knows literal names only.
func init() {
	enter(row{
		key: kmsg.DeleteACLs, maxVersion: 3, onControllers: true,
		access: onCluster(kmsg.ACLOperationAlter), serve: needingAuthorizer(forwarded(refuseDeleteACLs)),
	})
}

func refuseDeleteACLs(request *kmsg.DeleteACLsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDeleteACLsResponse()
	result := kmsg.DeleteACLsResponseResult{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
	for range request.Filters {
		response.Results = append(response.Results, result)
	}
	return response
}
