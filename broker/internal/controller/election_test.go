package controller

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

const noLeader = metadata.NoLeader

// replicated returns a partition on brokers 1 to 3 with a minimum ISR of 2.
func replicated(t *testing.T) *cluster {
	return newCluster(t, 3).withPartition(ids{1, 2, 3}, minISRKey, "2")
}

func TestDeadLeaderIsReplacedFromTheISR(t *testing.T) {
	c := replicated(t)
	require.NoError(t, c.propose(1, 3))
	c.fence(1)
	c.expect(3, ids{3}, ids{1})
	require.EqualValues(t, 1, c.state().LeaderEpoch)
	require.Empty(t, c.Fence(1))
}

func TestShutdownHandsLeadershipOverAndBarsTheISR(t *testing.T) {
	c := replicated(t)
	c.commit(c.BeginShutdown(1))
	c.expect(2, ids{2, 3}, nil)
	require.ErrorIs(t, c.propose(2, 3, 1), kerr.IneligibleReplica)
}

func TestNewIncarnationGetsANewEpochAndStaysFenced(t *testing.T) {
	c := replicated(t)
	old := *c.Image.Broker(1)
	c.register(old, -1)
	current := *c.Image.Broker(1)
	require.Greater(t, current.Epoch, old.Epoch)
	require.True(t, current.Fenced)
	c.expect(2, ids{2, 3}, nil)

	records, epoch, err := c.Register(current, Disks{CleanEpoch: -1}, 0)
	require.NoError(t, err)
	require.Empty(t, records, "a repeated registration changes nothing")
	require.Equal(t, current.Epoch, epoch)

	ask[*kmsg.UnregisterBrokerResponse](c, &kmsg.UnregisterBrokerRequest{BrokerID: 1})
	c.register(old, -1)
	require.Greater(t, c.Image.Broker(1).Epoch, current.Epoch)
}

func TestELRHoldsOnlyThoseWhoLeftBelowTheMinimum(t *testing.T) {
	c := replicated(t)
	require.NoError(t, c.propose(1, 2))
	c.expect(1, ids{1, 2}, nil)
	require.NoError(t, c.propose(1))
	c.expect(1, ids{1}, ids{2})
	require.NoError(t, c.propose(1, 3))
	c.expect(1, ids{1, 3}, nil)
}

func TestELRLeadsWhenTheLastInSyncReplicaLostItsPageCache(t *testing.T) {
	c := replicated(t)
	c.fence(3, 2, 1)
	c.expect(noLeader, nil, ids{2, 1})
	c.restartUnclean(1)
	c.restartClean(3)
	c.expect(noLeader, nil, ids{2})
	c.restartClean(2)
	c.expect(2, ids{2}, nil)
	require.Empty(t, c.warnings)
}

func TestCleanShutdownFileOfAnOlderEpochDoesNotCount(t *testing.T) {
	c := replicated(t)
	c.fence(3, 2)
	c.register(*c.Image.Broker(2), c.Image.Broker(2).Epoch-1)
	c.expect(1, ids{1}, nil)
}

func TestLastLeaderReturnsAfterEveryBrokerWasKilled(t *testing.T) {
	c := replicated(t)
	c.fence(1, 2, 3)
	c.restartUnclean(2)
	c.restartUnclean(1)
	require.Equal(t, noLeader, c.state().Leader)
	c.restartUnclean(3)
	c.report(1, 2, 3)
	c.expect(3, ids{3}, nil)
	require.Empty(t, c.warnings, "nothing shows that a record was lost")
}

func TestLoneBrokerLeadsAgainHoweverItStopped(t *testing.T) {
	c := newCluster(t, 1).withPartition(ids{1})
	c.commit(c.BeginShutdown(1))
	c.restartClean(1)
	c.expect(1, ids{1}, nil)

	for _, restart := range []func(int32){c.restartUnclean, c.restartWiped} {
		require.Empty(t, c.warnings)
		before := c.state().LeaderEpoch
		restart(1)
		c.expect(1, ids{1}, nil)
		require.Greater(t, c.state().LeaderEpoch, before)
	}
	require.Contains(t, c.warnings[1], "t-0", "only the new disk has lost records")
}

func TestWipedLastLeaderGivesWayToAReplicaWithRecords(t *testing.T) {
	c := replicated(t)
	c.fence(1, 2, 3)
	c.restartWiped(3)
	c.restartUnclean(1)
	require.Equal(t, noLeader, c.state().Leader)
	c.restartUnclean(2)
	c.report(1, 2)
	c.expect(2, ids{2}, nil)

	c = newCluster(t, 2).withPartition(ids{1, 2})
	require.NoError(t, c.propose(1))
	c.restartWiped(1)
	c.expect(2, ids{2}, nil)
}

func TestLastLeaderOnUnknownDisksLeadsOnlyIfItHoldsThePartition(t *testing.T) {
	for held, leader := range map[string]int32{"t-0": 1, "other-0": 2} {
		for _, unregistered := range []bool{false, true} {
			c := newCluster(t, 2).withPartition(ids{1, 2})
			require.NoError(t, c.propose(1))
			if unregistered {
				ask[*kmsg.UnregisterBrokerResponse](c, &kmsg.UnregisterBrokerRequest{BrokerID: 1})
			}
			records, _, err := c.Register(metadata.Broker{ID: 1, Incarnation: c.NewID(), DirectoryID: c.NewID()}, Disks{CleanEpoch: -1, Held: []string{"z-0", held, "a-0"}}, 0)
			require.NoError(t, err)
			c.commit(records)
			c.commit(c.Unfence(1))
			c.report(1, 2)
			require.Equal(t, leader, c.state().Leader, "holding %s, unregistered: %v", held, unregistered)
		}
	}
}

func TestUncleanElectionHappensOnlyWhenAskedFor(t *testing.T) {
	for name, askForIt := range map[string]func(*cluster) error{
		"by request": func(c *cluster) error { return c.elect(1) },
		"for the topic": func(c *cluster) error {
			return c.set(kmsg.ConfigResourceTypeTopic, "t", uncleanElectionKey, "true")
		},
		"for the cluster": func(c *cluster) error {
			return c.set(kmsg.ConfigResourceTypeBroker, "", uncleanElectionKey, "true")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := replicated(t)
			require.ErrorIs(t, c.elect(1), kerr.ElectionNotNeeded)
			c.fence(3, 2, 1)
			require.ErrorIs(t, c.elect(1), kerr.EligibleLeadersNotAvailable)
			c.restartClean(3)
			c.commit(c.RestorePreferredLeaders())
			require.ErrorIs(t, c.elect(0), kerr.PreferredLeaderNotAvailable)
			c.expect(noLeader, nil, ids{2, 1})

			require.NoError(t, askForIt(c))
			c.expect(3, ids{3}, nil)
			require.Len(t, c.warnings, 1)
		})
	}
}

func TestLowerMinimumEmptiesTheELR(t *testing.T) {
	c := replicated(t)
	c.fence(3, 2)
	require.NoError(t, c.set(kmsg.ConfigResourceTypeTopic, "t", minISRKey, "1"))
	c.expect(1, ids{1}, nil)
}

func TestMinimumIsOneValueForTheWholeCluster(t *testing.T) {
	c := newCluster(t, 1, minISRKey, "2")
	require.Equal(t, "2", c.Image.Configs(kmsg.ConfigResourceTypeBroker, "")[minISRKey])
	require.ErrorIs(t, c.set(kmsg.ConfigResourceTypeBroker, "1", minISRKey, "1"), kerr.InvalidConfig)
	require.ErrorIs(t, c.set(kmsg.ConfigResourceTypeBroker, "", minISRKey, ""), kerr.InvalidConfig)
	require.NoError(t, c.set(kmsg.ConfigResourceTypeBroker, "", minISRKey, "1"))
	c.restartClean(1)
	require.Len(t, c.warnings, 1, "the operator hears that the file's value is not in force")
}

func TestPreferredLeaderReturnsOnceInSync(t *testing.T) {
	c := replicated(t)
	require.ErrorIs(t, c.elect(0), kerr.ElectionNotNeeded)
	c.restartClean(1)
	require.Empty(t, c.RestorePreferredLeaders())
	require.NoError(t, c.propose(2, 3, 1))
	require.EqualValues(t, 2, c.state().Leader)
	c.commit(c.RestorePreferredLeaders())
	c.expect(1, ids{2, 3, 1}, nil)
}

func TestFailedReplicaStaysOutUntilItsBrokerRestarts(t *testing.T) {
	c := replicated(t)
	c.fence(3)
	c.commit(c.ReplicaFailed(1, c.Image.Topic("t").ID, 0))
	c.expect(2, ids{2}, nil)
	require.ErrorIs(t, c.propose(2, 1), kerr.IneligibleReplica)
	c.restartClean(1)
	require.NoError(t, c.propose(2, 1))
}

func TestISRChangeKeepsTheLeaderEpoch(t *testing.T) {
	c := replicated(t)
	require.NoError(t, c.propose(1, 2))
	require.Equal(t, ids{0, 1}, ids{c.state().LeaderEpoch, c.state().PartitionEpoch})
}

func TestLateCopyOfARefusedProposalIsRefusedToo(t *testing.T) {
	c := replicated(t)
	c.fence(3)
	proposal := c.proposal("t", 0, 1, 2, 3)
	require.ErrorIs(t, c.send(proposal), kerr.IneligibleReplica)
	c.commit(c.Unfence(3))
	require.ErrorIs(t, c.send(proposal), kerr.InvalidUpdateVersion)
	require.NoError(t, c.propose(1, 2, 3))
}

func TestProposalIsCheckedFieldByField(t *testing.T) {
	type request = kmsg.AlterPartitionRequest
	type partition = kmsg.AlterPartitionRequestTopicPartition
	for name, test := range map[string]struct {
		spoil func(*cluster, *request, *partition)
		want  error
	}{
		"old broker epoch":    {func(_ *cluster, r *request, _ *partition) { r.BrokerEpoch-- }, kerr.StaleBrokerEpoch},
		"unknown topic":       {func(_ *cluster, r *request, _ *partition) { r.Topics[0].TopicID[15]++ }, kerr.UnknownTopicID},
		"unknown partition":   {func(_ *cluster, _ *request, p *partition) { p.Partition = -1 }, kerr.UnknownTopicOrPartition},
		"old leader epoch":    {func(_ *cluster, _ *request, p *partition) { p.LeaderEpoch-- }, kerr.FencedLeaderEpoch},
		"later leader epoch":  {func(_ *cluster, _ *request, p *partition) { p.LeaderEpoch++ }, kerr.NotController},
		"old partition epoch": {func(_ *cluster, _ *request, p *partition) { p.PartitionEpoch-- }, kerr.InvalidUpdateVersion},
		"not from the leader": {func(c *cluster, r *request, _ *partition) { r.BrokerID, r.BrokerEpoch = 2, c.Image.Broker(2).Epoch }, kerr.InvalidRequest},
		"without a member":    {func(_ *cluster, _ *request, p *partition) { p.NewEpochISR = nil }, kerr.InvalidRequest},
		"a member twice":      {func(_ *cluster, _ *request, p *partition) { p.NewEpochISR[2] = p.NewEpochISR[1] }, kerr.InvalidRequest},
		"not a replica":       {func(_ *cluster, _ *request, p *partition) { p.NewEpochISR[2].BrokerID = 9 }, kerr.InvalidRequest},
		"fenced member":       {func(c *cluster, _ *request, _ *partition) { c.fence(3) }, kerr.IneligibleReplica},
		"restarted member":    {func(c *cluster, _ *request, _ *partition) { c.restartWiped(3) }, kerr.IneligibleReplica},
		"newcomer, no epoch":  {func(_ *cluster, _ *request, p *partition) { p.NewEpochISR[2].BrokerEpoch = -1 }, kerr.IneligibleReplica},
		"member, no epoch":    {func(_ *cluster, _ *request, p *partition) { p.NewEpochISR[1].BrokerEpoch = -1 }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := replicated(t)
			require.NoError(t, c.propose(1, 2))
			proposal := c.proposal("t", 0, 1, 2, 3)
			test.spoil(c, proposal, &proposal.Topics[0].Partitions[0])
			require.ErrorIs(t, c.send(proposal), test.want)
			require.Equal(t, test.want == nil, len(c.state().ISR) == 3)
		})
	}
}

func TestLeaderResignsOnlyToReplicasInSync(t *testing.T) {
	c := replicated(t)
	require.NoError(t, c.propose(1, 2))
	require.ErrorIs(t, c.propose(2, 3), kerr.InvalidRequest)
	require.NoError(t, c.propose(1, 2, 3))
	require.ErrorIs(t, c.propose(2, 3), kerr.NewLeaderElected)
	require.EqualValues(t, 2, c.state().Leader)
	require.Equal(t, []int32{2, 3}, c.state().ISR)
}

func TestProducerIDsAreNeverGivenTwice(t *testing.T) {
	c := newCluster(t, 1)
	request := &kmsg.AllocateProducerIDsRequest{BrokerID: 1, BrokerEpoch: c.Image.Broker(1).Epoch}
	first := ask[*kmsg.AllocateProducerIDsResponse](c, request)
	second := ask[*kmsg.AllocateProducerIDsResponse](c, request)
	require.Positive(t, first.ProducerIDLen)
	require.Equal(t, first.ProducerIDStart+int64(first.ProducerIDLen), second.ProducerIDStart)
	c.restartClean(1)
	require.Equal(t, kerr.StaleBrokerEpoch.Code, ask[*kmsg.AllocateProducerIDsResponse](c, request).ErrorCode)
}
