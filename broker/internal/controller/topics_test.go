package controller

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func (c *cluster) grow(name string, count int32, assignments ...ids) error {
	topic := kmsg.CreatePartitionsRequestTopic{Topic: name, Count: count}
	for _, replicas := range assignments {
		topic.Assignment = append(topic.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: replicas})
	}
	request := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{topic}}
	return kerr.ErrorForCode(ask[*kmsg.CreatePartitionsResponse](c, request).Topics[0].ErrorCode)
}

// spread returns the gap between the brokers that pick yields most and least often.
func (c *cluster) spread(pick func(*metadata.Partition) ids) int {
	counts := map[int32]int{}
	for _, broker := range c.Image.Brokers() {
		if broker.Active() {
			counts[broker.ID] = 0
		}
	}
	for topic := range c.Image.Topics() {
		for _, partition := range topic.Partitions {
			for _, id := range pick(partition) {
				counts[id]++
			}
		}
	}
	all := slices.Collect(maps.Values(counts))
	return slices.Max(all) - slices.Min(all)
}

func leaderOf(p *metadata.Partition) ids   { return ids{p.Leader} }
func replicasOf(p *metadata.Partition) ids { return p.Replicas }

func TestLeadersAndReplicasAreEvenAcrossTopics(t *testing.T) {
	for brokers := int32(1); brokers <= 7; brokers++ {
		for replicas := int16(1); replicas <= min(3, int16(brokers)); replicas++ {
			c := newCluster(t, brokers)
			for i, partitions := range []int32{1, 1, 1, 5, 2, 1, 12, 3, 1} {
				require.NoError(t, c.create(newTopic(fmt.Sprint(i), partitions, replicas)))
				require.LessOrEqual(t, c.spread(leaderOf), 1, "%d brokers, %d replicas", brokers, replicas)
				require.LessOrEqual(t, c.spread(replicasOf), 2, "%d brokers, %d replicas", brokers, replicas)
			}
			require.Zero(t, c.spread(func(p *metadata.Partition) ids { return p.Replicas[len(union(nil, p.Replicas...)):] }), "a broker twice")
		}
	}
}

func TestAddedPartitionsEvenOutTheirTopic(t *testing.T) {
	c := newCluster(t, 3).withPartition(ids{2, 1})
	require.NoError(t, c.grow("t", 6))
	require.Zero(t, c.spread(leaderOf))
	require.Len(t, c.Image.Topic("t").Partitions[5].Replicas, 2)
}

func TestDeadBrokersPartitionsAreSharedOut(t *testing.T) {
	c := newCluster(t, 3)
	require.NoError(t, c.create(newTopic("t", 12, 3)))
	c.fence(1)
	require.Zero(t, c.spread(leaderOf))
}

func TestReplicasSpanRacksOfUnequalSize(t *testing.T) {
	c := newCluster(t, 0)
	for id, rack := range []string{"a", "a", "a", "b", "b", "c"} {
		c.join(int32(id), rack)
	}
	require.NoError(t, c.create(newTopic("t", 12, 3)))
	for _, partition := range c.Image.Topic("t").Partitions {
		var racks []string
		for _, id := range partition.Replicas {
			racks = append(racks, c.Image.Broker(id).Rack)
		}
		require.ElementsMatch(t, []string{"a", "b", "c"}, racks)
	}
	require.Zero(t, c.spread(leaderOf))
}

func TestFencedBrokerIsUsedLastAndStartsOutOfSync(t *testing.T) {
	c := newCluster(t, 3)
	c.fence(1)
	require.NoError(t, c.create(newTopic("two", 1, 2)))
	require.Equal(t, ids{2, 3}, c.Image.Topic("two").Partitions[0].Replicas)
	require.NoError(t, c.create(newTopic("t", 1, 3)))
	require.ElementsMatch(t, ids{2, 3}, c.state().ISR)
}

func TestImpossibleTopicsGetKafkasCodes(t *testing.T) {
	c := newCluster(t, 3)
	c.fence(3)
	require.NoError(t, c.create(newTopic("a.b", -1, -1)))
	manual := newTopic("n", -1, -1)
	gap, null := assigned(manual, ids{1}), newTopic("n", 1, 1)
	gap.ReplicaAssignment[0].Partition = 1
	null.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms"}}

	for want, topics := range map[error][]kmsg.CreateTopicsRequestTopic{
		kerr.TopicAlreadyExists:       {newTopic("a.b", 1, 1)},
		kerr.InvalidTopicException:    {newTopic("a_b", 1, 1), newTopic("a b", 1, 1), newTopic("", 1, 1)},
		kerr.InvalidRequest:           {newTopic(metadata.LogTopic, 1, 1), assigned(newTopic("n", 1, -1), ids{1})},
		kerr.InvalidPartitions:        {newTopic("n", 0, 1), newTopic("n", -2, 1)},
		kerr.InvalidReplicationFactor: {newTopic("n", 0, 0), newTopic("n", 1, -2), newTopic("n", 1, 4)},
		kerr.InvalidConfig:            {null, newTopic("n", 1, 1, "no.such", "1"), newTopic("n", 1, 1, "retention.ms", "soon")},
		kerr.InvalidReplicaAssignment: {
			gap, assigned(manual, ids{}), assigned(manual, ids{1, 1}), assigned(manual, ids{9}),
			assigned(manual, ids{3}), assigned(manual, ids{1}, ids{1, 2}),
		},
	} {
		for _, topic := range topics {
			require.ErrorIs(t, c.create(topic), want, "%+v", topic)
		}
	}
	require.ErrorIs(t, c.grow("n", 2), kerr.UnknownTopicOrPartition)
	require.ErrorIs(t, c.grow("a.b", 1), kerr.InvalidPartitions)
	require.ErrorIs(t, c.grow("a.b", 3, ids{1}), kerr.InvalidReplicaAssignment)
	require.ErrorIs(t, c.grow("a.b", 2, ids{1, 2}), kerr.InvalidReplicaAssignment)
	require.Equal(t, 1, c.Image.PartitionCount())
}

func TestTopicsAndPartitionsAreBounded(t *testing.T) {
	c := newCluster(t, 1, "klamm.max.topics", "2", "klamm.max.partitions", "5")
	_, _, err := c.Decide(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{newTopic("a", 1<<31-1, 1), newTopic("b", 1<<31-1, 1)}})
	require.ErrorIs(t, err, kerr.PolicyViolation)

	require.NoError(t, c.create(newTopic("a", 3, 1)))
	require.ErrorIs(t, c.create(newTopic("b", 3, 1)), kerr.PolicyViolation)
	require.NoError(t, c.create(newTopic("b", 1, 1)))
	require.ErrorIs(t, c.create(newTopic("c", 1, 1)), kerr.PolicyViolation)
	require.ErrorIs(t, c.grow("b", 1<<31-1), kerr.PolicyViolation)
	require.ErrorIs(t, c.grow("b", 3), kerr.PolicyViolation)
	require.NoError(t, c.grow("b", 2))
	require.NoError(t, c.create(AutomaticTopic(protocol.ConsumerOffsetsTopic, c.Settings, c.Image)))
}

func TestFeaturesChangeTogetherOrNotAtAll(t *testing.T) {
	c := newCluster(t, 1)
	type update = kmsg.UpdateFeaturesRequestFeatureUpdate
	lower := update{Feature: metadata.TransactionVersion, MaxVersionLevel: 1, UpgradeType: safeDowngrade}
	for _, bad := range []update{
		{Feature: "no.such", UpgradeType: upgrade},
		{Feature: metadata.GroupVersion, UpgradeType: upgrade},
		{Feature: metadata.GroupVersion, MaxVersionLevel: 2, UpgradeType: upgrade},
		{Feature: metadata.GroupVersion, MaxVersionLevel: 1},
	} {
		records, _, err := c.Decide(&kmsg.UpdateFeaturesRequest{Version: 2, FeatureUpdates: []update{lower, bad}})
		require.ErrorIs(t, err, kerr.InvalidUpdateVersion)
		require.Empty(t, records)
	}
	ask[*kmsg.UpdateFeaturesResponse](c, &kmsg.UpdateFeaturesRequest{FeatureUpdates: []update{lower}, ValidateOnly: true})
	require.EqualValues(t, 2, c.Image.Feature(metadata.TransactionVersion))
	ask[*kmsg.UpdateFeaturesResponse](c, &kmsg.UpdateFeaturesRequest{FeatureUpdates: []update{lower}})
	require.EqualValues(t, 1, c.Image.Feature(metadata.TransactionVersion))
}
