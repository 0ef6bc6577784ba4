package controller

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

func (c *cluster) recoverWithout(lost ...int32) {
	records, err := Recover(c.Image, lost)
	require.NoError(c.t, err)
	c.commit(records)
}

func endIn(epoch int32, offset int64) metadata.LogEnd {
	return metadata.LogEnd{Offset: offset, Epochs: []metadata.EpochEnd{{Epoch: epoch, Offset: offset}}}
}

// The lost metadata had replaced leader 1, whose log is the longest and ends in records that never committed.
func TestAfterARecoveryTheLogOfTheLatestLeaderLeads(t *testing.T) {
	c := newCluster(t, 3).withPartition(ids{1, 2, 3})
	c.recoverWithout()
	for id, end := range []metadata.LogEnd{endIn(0, 90), endIn(1, 60), endIn(1, 70)} {
		require.Equal(t, metadata.NoLeader, c.state().Leader)
		c.restartClean(int32(id + 1))
		c.reportEnd(int32(id+1), end)
	}
	require.EqualValues(t, 3, c.state().Leader)
	require.Greater(t, c.state().LeaderEpoch, int32(recoveryEpochStep))
}

func TestAfterARecoveryAnEmptiedReplicaNeverLeads(t *testing.T) {
	c := newCluster(t, 3).withPartition(ids{1, 2, 3})
	c.recoverWithout(2)
	c.restartWiped(1)
	c.restartWiped(2)
	require.Equal(t, metadata.NoLeader, c.state().Leader)
	c.restartClean(3)
	require.EqualValues(t, 3, c.state().Leader)
}

func TestACordonedBrokerGetsNoNewPartitions(t *testing.T) {
	c := newCluster(t, 3)
	require.NoError(t, c.set(kmsg.ConfigResourceTypeBroker, "2", "cordoned.log.dirs", "*"))
	require.ErrorIs(t, c.create(newTopic("wide", 1, 3)), kerr.InvalidReplicationFactor)
	require.NoError(t, c.create(newTopic("t", 6, -1)))
	for _, partition := range c.Image.Topic("t").Partitions {
		require.ElementsMatch(t, ids{1, 3}, partition.Replicas)
	}
}
