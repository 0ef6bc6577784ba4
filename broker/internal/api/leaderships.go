package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
)

// Leaderships tells a broker that cannot reach the controllers whether this one
// has heard that it was replaced.
func init() {
	enter(row{
		key: peer.LeadershipsKey, maxVersion: 0, maxBytes: maxFixedRequestBytes,
		private: &private{"Leaderships", func() kmsg.Request { return new(peer.LeadershipsRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction),
		serve:   with((*call).leaderships, refuseLeaderships),
	})
}

func (c *call) leaderships(request *peer.LeadershipsRequest) kmsg.Response {
	// The replicas act on a change before c.image shows it. Raft can take the
	// committed image back for a moment, when it installs an older snapshot.
	image := c.Replicas.Image()
	if committed := c.Metadata.Committed(); committed.Index() > image.Index() {
		image = committed
	}
	if image.Index() <= request.Index {
		return new(peer.LeadershipsResponse)
	}
	response := &peer.LeadershipsResponse{Ahead: true, Led: map[peer.Leadership]bool{}}
	for topic := range image.Topics() {
		for index, state := range topic.Partitions {
			if state.Leader == request.BrokerID {
				response.Led[peer.Leadership{TopicID: topic.ID, Partition: int32(index), LeaderEpoch: state.LeaderEpoch}] = true
			}
		}
	}
	return response
}

func refuseLeaderships(_ *peer.LeadershipsRequest, err error) kmsg.Response {
	return &peer.LeadershipsResponse{ErrorCode: protocol.ErrorCode(err)}
}
