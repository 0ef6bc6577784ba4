package lifecycle

import (
	"context"

	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/protocol"
)

// ReplicaEmptied tells the controller that a failed replica's log has been set aside, and
// returns once the broker has acted on the outcome. In any other leader epoch it changes nothing.
func (b *Broker) ReplicaEmptied(ctx context.Context, topicID protocol.UUID, partition, leaderEpoch int32) error {
	outcome, err := session.Call(ctx, b.options.Session, session.Forever, active.EmptyReplica, active.EmptiedReplica{
		FailedReplica: active.FailedReplica{BrokerEpoch: b.BrokerEpoch(), TopicID: topicID, Partition: partition},
		LeaderEpoch:   leaderEpoch,
	})
	if err != nil {
		return err
	}
	return b.options.Publisher.Reach(ctx, outcome.Index)
}
