package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// Observe tells another broker what this one has seen, for its doctor and its console.
func init() {
	enter(row{
		key: peer.ObserveKey, maxVersion: 0,
		private: &private{"Observe", func() kmsg.Request { return new(peer.ObserveRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction),
		serve:   with((*call).observe, refuseObserve),
	})
}

func (c *call) observe(request *peer.ObserveRequest) kmsg.Response {
	answer, err := c.Observer.Answer(c, request.Question)
	if err != nil {
		return refuseObserve(request, err)
	}
	return &peer.ObserveResponse{Answer: answer}
}

func refuseObserve(_ *peer.ObserveRequest, err error) kmsg.Response {
	return &peer.ObserveResponse{ErrorCode: protocol.ErrorCode(err)}
}
