package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// Registry lets another broker's schema registry follow the topic _schemas, and
// forward changes to its leader.
func init() {
	enter(row{
		key: peer.RegistryKey, maxVersion: 0,
		private: &private{"Registry", func() kmsg.Request { return new(peer.RegistryRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction),
		serve:   with((*call).registry, refuseRegistry),
	})
}

func (c *call) registry(request *peer.RegistryRequest) kmsg.Response {
	response, err := c.Registry.Answer(c, request)
	if err != nil {
		return refuseRegistry(request, err)
	}
	return response
}

func refuseRegistry(_ *peer.RegistryRequest, err error) kmsg.Response {
	return &peer.RegistryResponse{ErrorCode: protocol.ErrorCode(err)}
}
