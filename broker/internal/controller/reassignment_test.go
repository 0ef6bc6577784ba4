package controller

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

func (c *cluster) moves() []kmsg.ListPartitionReassignmentsResponseTopic {
	return ask[*kmsg.ListPartitionReassignmentsResponse](c, new(kmsg.ListPartitionReassignmentsRequest)).Topics
}

func TestOldReplicasLeaveOnceTheNewAreInSync(t *testing.T) {
	c := newCluster(t, 4).withPartition(ids{1, 2})
	require.NoError(t, c.reassign(4, 3))
	require.Equal(t, []kmsg.ListPartitionReassignmentsResponseTopicPartition{
		{Replicas: ids{4, 3, 1, 2}, AddingReplicas: ids{3, 4}, RemovingReplicas: ids{1, 2}},
	}, c.moves()[0].Partitions)

	require.NoError(t, c.propose(1, 2, 3))
	require.Len(t, c.moves(), 1)
	require.ErrorIs(t, c.propose(1, 2, 3, 4), kerr.NewLeaderElected)
	c.expect(4, ids{3, 4}, nil)
	require.Equal(t, ids{4, 3}, c.state().Replicas)
	require.Empty(t, c.moves())
}

func TestFewerReplicasMustAllBeInSyncFirst(t *testing.T) {
	c := replicated(t)
	require.NoError(t, c.propose(1, 3))
	require.NoError(t, c.reassign(1, 2))
	require.Len(t, c.state().Replicas, 3)
	require.NoError(t, c.propose(1, 3, 2))
	require.Equal(t, ids{1, 2}, c.state().Replicas)
	require.EqualValues(t, 1, c.state().LeaderEpoch, "a new epoch fences the replica that left")
}

func TestOldReplicaStaysWhileTooFewOthersHoldTheRecords(t *testing.T) {
	c := newCluster(t, 4).withPartition(ids{1, 2, 3})
	require.NoError(t, c.set(kmsg.ConfigResourceTypeTopic, "t", minISRKey, "2"))
	require.NoError(t, c.propose(1))
	require.NoError(t, c.reassign(4, 2, 3))
	require.NoError(t, c.propose(1, 4))
	require.Len(t, c.moves(), 1, "without broker 1, a power cut on broker 4 would lose committed records")

	require.ErrorIs(t, c.propose(1, 4, 2), kerr.NewLeaderElected)
	require.Equal(t, ids{4, 2, 3}, c.state().Replicas)
}

func TestCancelReturnsToTheFirstReplicasAfterAChangeOfMind(t *testing.T) {
	c := newCluster(t, 4).withPartition(ids{1})
	require.ErrorIs(t, c.reassign(), kerr.NoReassignmentInProgress)
	require.NoError(t, c.reassign(2, 3))
	require.NoError(t, c.reassign(3, 4))
	require.NoError(t, c.propose(1, 3))
	require.NoError(t, c.reassign())
	require.Equal(t, ids{1}, c.state().Replicas)
	c.expect(1, ids{1}, nil)
	require.Empty(t, c.moves())
}

func TestCancelThatWouldLoseRecordsIsRefused(t *testing.T) {
	c := newCluster(t, 3).withPartition(ids{1})
	require.NoError(t, c.reassign(2, 3))
	require.NoError(t, c.propose(1, 2))
	c.restartClean(1)
	require.ErrorIs(t, c.reassign(), kerr.InvalidReplicaAssignment)

	require.NoError(t, c.set(kmsg.ConfigResourceTypeTopic, "t", uncleanElectionKey, "true"))
	require.NoError(t, c.reassign())
	c.expect(1, ids{1}, nil)
	require.Len(t, c.warnings, 1)
}

func TestCancelKeepsMinISRCopiesOfWhatIsCommitted(t *testing.T) {
	c := newCluster(t, 5).withPartition(ids{1, 2, 3}, minISRKey, "2")
	require.NoError(t, c.reassign(1, 4, 5))
	require.NoError(t, c.propose(1, 4))
	require.ErrorIs(t, c.reassign(), kerr.InvalidReplicaAssignment)
	require.NoError(t, c.propose(1, 4, 2))
	require.NoError(t, c.reassign())
	c.expect(1, ids{1, 2}, nil)
}

func TestReassignmentToImpossibleReplicasIsRefused(t *testing.T) {
	c := replicated(t)
	for _, replicas := range []ids{{}, {1, 1}, {9}, {-1}} {
		require.ErrorIs(t, c.reassign(replicas...), kerr.InvalidReplicaAssignment)
	}
	response := ask[*kmsg.AlterPartitionAssignmentsResponse](c, &kmsg.AlterPartitionAssignmentsRequest{
		Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: "t", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: ids{1}}}}},
	})
	require.Equal(t, kerr.InvalidReplicationFactor.Code, response.Topics[0].Partitions[0].ErrorCode)
}

func TestInternalTopicsGainReplicasAsBrokersJoin(t *testing.T) {
	const name = protocol.TransactionStateTopic
	c := newCluster(t, 1, "transaction.state.log.num.partitions", "6")
	require.NoError(t, c.create(AutomaticTopic(name, c.Settings, c.Image)))
	minISR := func() string { return c.Image.Configs(kmsg.ConfigResourceTypeTopic, name)[minISRKey] }

	for id := int32(2); id <= 4; id++ {
		c.join(id, "")
	}
	preferredBy := map[int32]int{}
	for index, partition := range c.Image.Topic(name).Partitions {
		require.Equal(t, "1", minISR(), "writes go on while the new replicas catch up")
		require.ElementsMatch(t, ids{1, 2, 3}, partition.Replicas)
		require.NoError(t, c.send(c.proposal(name, int32(index), 1, 2, 3)))
		preferredBy[partition.Replicas[0]]++
	}
	require.Equal(t, "2", minISR())
	require.Equal(t, map[int32]int{1: 2, 2: 2, 3: 2}, preferredBy)
	require.Empty(t, c.moves())
}

func TestInternalTopicKeepsAReplicationFactorThatWasSet(t *testing.T) {
	c := newCluster(t, 2, "offsets.topic.replication.factor", "1")
	require.NoError(t, c.create(AutomaticTopic(protocol.ConsumerOffsetsTopic, c.Settings, c.Image)))
	require.NoError(t, c.create(AutomaticTopic(protocol.ShareGroupStateTopic, c.Settings, c.Image)))
	c.join(3, "")
	require.Len(t, c.Image.Topic(protocol.ConsumerOffsetsTopic).Partitions[0].Replicas, 1)
	require.Len(t, c.Image.Topic(protocol.ShareGroupStateTopic).Partitions[0].Replicas, 3)
}
