package api

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// StreamsGroupTopologyDescriptionUpdate is how a member of a streams group hands in
// the graph of its processors, once a heartbeat's response has asked for it.
func init() {
	enter(row{
		key: kmsg.StreamsGroupTopologyDescriptionUpdate, maxVersion: 0, access: perResource,
		serve: with((*call).updateTopologyDescription, answerTopologyDescriptionUpdate),
	})
}

func (c *call) updateTopologyDescription(request *kmsg.StreamsGroupTopologyDescriptionUpdateRequest) kmsg.Response {
	err := cmp.Or(c.checkStreamsProtocol(), c.checkGroup(kmsg.ACLOperationRead, request.Group))
	if err == nil {
		err = c.Coordinator.UpdateStreamsTopologyDescription(c, request)
	}
	c.groupCode(err)
	return answerTopologyDescriptionUpdate(request, err)
}

func answerTopologyDescriptionUpdate(_ *kmsg.StreamsGroupTopologyDescriptionUpdateRequest, err error) kmsg.Response {
	response := kmsg.NewPtrStreamsGroupTopologyDescriptionUpdateResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), groupMessage(err)
	return response
}
