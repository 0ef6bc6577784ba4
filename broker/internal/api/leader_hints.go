package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// leaderHints tells a client that asked the wrong broker where to go, which
// saves it a Metadata request.
type leaderHints struct {
	// brokers holds the address of each leader that was named.
	brokers []kmsg.ProduceResponseBroker
}

// leader returns a partition's leader and epoch, or -1 for what is not known.
func (h *leaderHints) leader(c *call, name string, id protocol.UUID, index int32) (leader, leaderEpoch int32) {
	image := c.Replicas.Image()
	topic := image.TopicByID(id)
	if id.IsZero() {
		topic = image.Topic(name)
	}
	if topic == nil || index < 0 || int(index) >= len(topic.Partitions) {
		return metadata.NoLeader, -1
	}
	state := topic.Partitions[index]
	listed := slices.ContainsFunc(h.brokers, func(b kmsg.ProduceResponseBroker) bool { return b.NodeID == state.Leader })
	if broker := image.Broker(state.Leader); broker != nil && !listed {
		if host, port, ok := c.endpoint(broker); ok {
			h.brokers = append(h.brokers, kmsg.ProduceResponseBroker{NodeID: broker.ID, Host: host, Port: port, Rack: rackOf(broker)})
		}
	}
	return state.Leader, state.LeaderEpoch
}
