package fault

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// CoordinatorMove names a group or a transactional id, and the broker that is
// to coordinate it. A nil To is any other.
type CoordinatorMove struct {
	Group           string `json:"group"`
	TransactionalID string `json:"transactionalId"`
	To              *int32 `json:"to"`
}

// MoveCoordinator moves the leader of the internal partition that holds the key.
func (i *Injector) MoveCoordinator(ctx context.Context, move CoordinatorMove) (int32, error) {
	if (move.Group == "") == (move.TransactionalID == "") {
		return metadata.NoLeader, invalid("name either a group or a transactional id")
	}
	topic, key := protocol.ConsumerOffsetsTopic, move.Group
	if key == "" {
		topic, key = protocol.TransactionStateTopic, move.TransactionalID
	}
	index, _, err := i.locate(topic, key)
	if err != nil {
		return metadata.NoLeader, err
	}
	return i.MoveLeader(ctx, LeaderMove{Topic: topic, Partition: index, To: move.To})
}

// Rebalance has a group's members go through a rebalance. They learn of it with their next heartbeats.
func (i *Injector) Rebalance(ctx context.Context, group string) error {
	if group == "" {
		return invalid("name a group")
	}
	_, leader, err := i.locate(protocol.ConsumerOffsetsTopic, group)
	if err != nil {
		return err
	}
	if leader == metadata.NoLeader {
		return protocol.Errorf(kerr.CoordinatorNotAvailable, "the coordinator of group %.300q is not running", group)
	}
	n, err := i.node(leader)
	if err != nil {
		return fmt.Errorf("reaching the coordinator of group %.300q: %w", group, err)
	}
	i.options.Logger.Info().Str("group", fmt.Sprintf("%.300s", group)).Msg("fault: forcing a rebalance")
	return n.Coordinator.ForceRebalance(ctx, group)
}

// locate returns the partition of an internal topic that holds a key, and its leader.
func (i *Injector) locate(internalTopic, key string) (index, leader int32, err error) {
	_, image, err := i.latest()
	if err != nil {
		return 0, 0, err
	}
	topic := image.Topic(internalTopic)
	if topic == nil {
		return 0, 0, protocol.Errorf(kerr.UnknownTopicOrPartition, "%.300q has no coordinator until a client has asked for one", key)
	}
	index = coordinator.PartitionFor(key, int32(len(topic.Partitions)))
	return index, topic.Partitions[index].Leader, nil
}
