package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// AlterClientQuotas sets and removes quotas for users, client ids and addresses.
// Its versions differ only in encoding.
func init() {
	enter(row{
		key: kmsg.AlterClientQuotas, maxVersion: 1, onControllers: true,
		access: onCluster(kmsg.ACLOperationAlterConfigs), serve: forwarded(refuseAlterClientQuotas),
	})
}

func refuseAlterClientQuotas(request *kmsg.AlterClientQuotasRequest, err error) kmsg.Response {
	response := kmsg.NewPtrAlterClientQuotasResponse()
	for _, entry := range request.Entries {
		result := kmsg.AlterClientQuotasResponseEntry{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
		for _, part := range entry.Entity {
			result.Entity = append(result.Entity, kmsg.AlterClientQuotasResponseEntryEntity{Type: part.Type, Name: part.Name})
		}
		response.Entries = append(response.Entries, result)
	}
	return response
}
