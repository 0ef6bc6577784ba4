package controller

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func shown(entries []config.Entry, key string) string {
	return *entries[slices.IndexFunc(entries, func(entry config.Entry) bool { return entry.Name == key })].Value
}

func (c *cluster) shownMinISR(topic string) string {
	return shown(DescribeTopic(c.begin().settings(), c.Image, topic), minISRKey)
}

func TestDefaultsFollowTheNumberOfBrokers(t *testing.T) {
	for brokers, want := range map[int32]struct{ replicas, minISR string }{1: {"1", "1"}, 2: {"2", "1"}, 3: {"3", "2"}, 5: {"3", "2"}} {
		c := newCluster(t, brokers)
		require.NoError(t, c.create(newTopic("t", -1, -1)))
		require.NoError(t, c.create(AutomaticTopic(protocol.ConsumerOffsetsTopic, c.Settings, c.Image)))
		require.Len(t, c.state().Replicas, int(min(brokers, 3)))
		require.Equal(t, want.minISR, c.shownMinISR("t"))
		require.Equal(t, want.minISR, c.shownMinISR(protocol.ConsumerOffsetsTopic))
		require.Equal(t, want.replicas, shown(DescribeBroker(c.Settings, c.Image), "default.replication.factor"))
		require.Equal(t, want.minISR, shown(DescribeBroker(c.Settings, c.Image), minISRKey))
	}
}

func TestOnlyATopicWithTheDefaultGainsReplicasAsBrokersJoin(t *testing.T) {
	c := newCluster(t, 1)
	require.NoError(t, c.create(newTopic("default", 1, -1)))
	require.NoError(t, c.create(AutomaticTopic("automatic", c.Settings, c.Image)))
	require.NoError(t, c.create(newTopic("counted", 1, 1)))
	require.NoError(t, c.create(assigned(newTopic("placed", -1, -1), ids{1})))
	require.NoError(t, c.create(newTopic("t", 1, -1)))
	c.join(2, "")
	require.NoError(t, c.reassign(1))
	c.join(3, "")
	c.join(4, "")
	for name, replicas := range map[string]int{"default": 3, "automatic": 3, "counted": 1, "placed": 1, "t": 1} {
		require.Len(t, c.Image.Topic(name).Partitions[0].Replicas, replicas, name)
	}
}

func TestDefaultsThatWereSetStay(t *testing.T) {
	c := newCluster(t, 1, "default.replication.factor", "1", minISRKey, "1")
	require.NoError(t, c.create(newTopic("t", 1, -1)))
	c.join(2, "")
	c.join(3, "")
	require.Equal(t, ids{1}, c.state().Replicas)
	require.NoError(t, c.create(newTopic("wide", 1, 3)))
	require.Equal(t, "1", c.shownMinISR("wide"))
}

func TestDefaultMinimumChangesWhenAReassignmentEnds(t *testing.T) {
	c := newCluster(t, 3).withPartition(ids{1})
	require.NoError(t, c.reassign(1, 2, 3))
	require.NoError(t, c.propose(1, 2))
	c.fence(2)
	c.expect(1, ids{1}, nil)
	require.Equal(t, "1", c.shownMinISR("t"), "writes go on while the new replicas catch up")

	c.commit(c.Unfence(2))
	require.NoError(t, c.propose(1, 2, 3))
	require.Equal(t, "2", c.shownMinISR("t"))
	require.NoError(t, c.propose(1))
	c.expect(1, ids{1}, ids{2, 3})

	require.NoError(t, c.reassign(1, 2))
	require.Equal(t, "2", c.shownMinISR("t"))
	require.NoError(t, c.propose(1, 2))
	require.Equal(t, "1", c.shownMinISR("t"))
	require.NoError(t, c.propose(1))
	c.expect(1, ids{1}, nil)
}

func TestFirstMinimumThatANodeBringsIsStored(t *testing.T) {
	c := replicatedByDefault(t)
	require.Empty(t, c.AdoptMinISR())
	require.NoError(t, c.set(kmsg.ConfigResourceTypeBroker, "", "log.retention.ms", "5"))
	c.fence(3, 2)
	c.expect(1, ids{1}, ids{2})

	for _, minISR := range []int{1, 3} {
		records, _, err := c.Register(metadata.Broker{ID: int32(10 + minISR)}, Disks{}, minISR)
		require.NoError(t, err)
		c.commit(records)
	}
	require.Equal(t, map[string]string{minISRKey: "1", "log.retention.ms": "5"}, c.Image.Configs(kmsg.ConfigResourceTypeBroker, ""))
	c.expect(1, ids{1}, nil)
	require.Len(t, c.warnings, 1)
	require.Contains(t, c.warnings[0], "is 3 in the settings of node 13")

	c = newCluster(t, 0, minISRKey, "3")
	c.commit(c.AdoptMinISR())
	require.Equal(t, "3", c.Image.Configs(kmsg.ConfigResourceTypeBroker, "")[minISRKey])
}

func replicatedByDefault(t *testing.T) *cluster { return newCluster(t, 3).withPartition(ids{1, 2, 3}) }
