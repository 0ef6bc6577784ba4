package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// UpdateFeatures changes the finalized levels of features, all or none. From v1
// it can validate only. From v2 the reply has no entry for each feature.
func init() {
	enter(row{
		key: kmsg.UpdateFeatures, maxVersion: 2, onControllers: true,
		access: onCluster(kmsg.ACLOperationAlter), serve: forwarded(refuseUpdateFeatures),
	})
}

func refuseUpdateFeatures(_ *kmsg.UpdateFeaturesRequest, err error) kmsg.Response {
	response := kmsg.NewPtrUpdateFeaturesResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
