package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator/sharestate"
)

// ShareState carries another broker's commands to the coordinator of their
// share-partitions. It does the work of Kafka's five APIs for share state, which
// only brokers call.
func init() {
	enter(row{
		key: peer.ShareStateKey, maxVersion: 0,
		private: &private{"ShareState", func() kmsg.Request { return new(peer.ShareStateRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction),
		serve:   with((*call).shareState, refuseShareState),
	})
}

func (c *call) shareState(request *peer.ShareStateRequest) kmsg.Response {
	return &peer.ShareStateResponse{Results: c.Coordinator.DoShareCommands(c, request.Commands)}
}

func refuseShareState(request *peer.ShareStateRequest, err error) kmsg.Response {
	response := &peer.ShareStateResponse{Results: make([]sharestate.Result, len(request.Commands))}
	for i := range response.Results {
		response.Results[i].Err = err
	}
	return response
}
