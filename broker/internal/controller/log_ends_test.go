package controller

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// contested has killed every broker, and 1 before anything was written. Brokers 2 and 3 are back, and 3 led last.
func contested(t *testing.T, end2, end3 int64) *cluster {
	c := replicated(t)
	c.fence(1)
	c.report(2)
	c.fence(2, 3)
	c.restartUnclean(2)
	c.restartUnclean(3)
	c.ends = map[int32]int64{2: end2, 3: end3}
	return c
}

func TestLongestLogOfTheLastISRLeads(t *testing.T) {
	c := contested(t, 10, 4)
	c.report(3)
	c.expect(noLeader, nil, nil)
	c.report(2)
	c.expect(2, ids{2}, nil)
}

func TestLogEndDoesNotOutlastItsBrokersRestart(t *testing.T) {
	c := contested(t, 10, 10)
	c.report(3)
	c.ends[3] = 4
	c.restartUnclean(3)
	c.report(2)
	c.expect(noLeader, nil, nil)
	c.report(3)
	c.expect(2, ids{2}, nil)
}

func TestLoserOfAContestLeadsIfTheWinnerThenLosesPower(t *testing.T) {
	c := contested(t, 10, 10)
	c.report(2, 3)
	c.ends[3] = 4
	c.restartUnclean(3)
	c.report(3)
	c.expect(noLeader, nil, nil) // what broker 2 said is from before there was a leader
	c.report(2)
	c.expect(2, ids{2}, nil)
}

func TestContestEndsWithoutAReplicaThatCannotAnswer(t *testing.T) {
	for name, giveUp := range map[string]func(*cluster){
		"unregistered": func(c *cluster) { ask[*kmsg.UnregisterBrokerResponse](c, &kmsg.UnregisterBrokerRequest{BrokerID: 2}) },
		"wiped":        func(c *cluster) { c.restartWiped(2) },
		"unclean":      func(c *cluster) { require.NoError(t, c.elect(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			c := contested(t, 10, 10)
			c.fence(2)
			c.expect(noLeader, nil, nil)
			giveUp(c)
			c.report(3)
			c.expect(3, ids{3}, nil)
		})
	}
}

func TestOfflineLogIsWaitedForOnlyIfItHoldsMore(t *testing.T) {
	for end3, leader := range map[int64]int32{4: 2, 10: 2, 11: noLeader} {
		c := contested(t, 10, end3)
		c.commit(c.ReplicaFailed(3, c.Image.Topic("t").ID, 0))
		c.report(2)
		c.expect(noLeader, nil, nil)
		c.report(3)
		require.Equal(t, leader, c.state().Leader)
	}
}

func TestShortLogNeverLeadsWhateverTheOrder(t *testing.T) {
	orders := []ids{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}}
	try := func(minISR string, fenced, returning ids, survivorsReport bool) {
		c := newCluster(t, 3).withPartition(ids{1, 2, 3}, minISRKey, minISR)
		c.ends = map[int32]int64{1: 100, 2: 100, 3: 100}
		for _, id := range fenced {
			if c.fence(id); survivorsReport && c.state().Leader != noLeader {
				c.report(c.state().Leader)
			}
		}
		c.ends[2], c.ends[3] = 60, 25
		for i, id := range returning {
			c.restartUnclean(id)
			c.report(returning[:i+1]...)
		}
		require.EqualValues(t, 1, c.state().Leader, "minimum %s, fenced %v, returning %v", minISR, fenced, returning)
		require.Empty(t, c.warnings)
	}
	for _, minISR := range []string{"1", "2"} {
		for _, fenced := range orders {
			for _, returning := range orders {
				for count := range 4 {
					try(minISR, fenced[:count], returning, false)
					try(minISR, fenced[:count], returning, true)
				}
			}
		}
	}
}

func TestReplicaThatLeftEarlierIsWaitedForOnlyIfItMayHoldMore(t *testing.T) {
	for end, leader := range map[int64]int32{99: noLeader, 100: 1, 101: 1} {
		c := newCluster(t, 2).withPartition(ids{1, 2})
		c.fence(2)
		c.ends[1] = 100
		before := c.state().PartitionEpoch
		c.report(1)
		require.Equal(t, before, c.state().PartitionEpoch, "the leader's proposals stay valid")

		c.ends[1] = end
		c.restartUnclean(1)
		c.report(1)
		require.Equal(t, leader, c.state().Leader)
		require.Empty(t, c.warnings)
	}
}

func TestLossIsReportedIfNoLogReachesWhereALeaderWas(t *testing.T) {
	c := newCluster(t, 2).withPartition(ids{1, 2})
	c.fence(2)
	c.reportEnd(1, metadata.LogEnd{Offset: 100})
	c.ends = map[int32]int64{1: 25, 2: 60}
	c.restartUnclean(1)
	c.restartUnclean(2)
	c.report(1, 2)
	c.expect(2, ids{2}, nil)
	require.Len(t, c.warnings, 1)
}

func TestLongerLogThatDivergesDoesNotLead(t *testing.T) {
	for _, epoch := range []int32{2, 4} {
		c := newCluster(t, 2).withPartition(ids{1, 2})
		c.restartUnclean(1)
		c.restartUnclean(2)
		c.reportEnd(1, metadata.LogEnd{Offset: 120, HighWatermark: 80, Epochs: []metadata.EpochEnd{{Epoch: epoch, Offset: 120}, {Epoch: 1, Offset: 90}}})
		c.reportEnd(2, metadata.LogEnd{Offset: 100, HighWatermark: 80, Epochs: []metadata.EpochEnd{{Epoch: 3, Offset: 100}, {Epoch: 1, Offset: 90}}})
		c.expect(2, ids{2}, nil)
	}
}

func TestLeaderHoldsAllCommittedWhileFewerThanMinISRLoseData(t *testing.T) {
	brokers := ids{1, 2, 3, 4, 5}
	rapid.Check(t, func(t *rapid.T) {
		minISR := rapid.IntRange(2, 3).Draw(t, "minimum")
		someReplicas := func() ids {
			return rapid.SliceOfNDistinct(rapid.SampledFrom(brokers), minISR, 4, rapid.ID).Draw(t, "replicas")
		}
		c := newCluster(t, 5).withPartition(someReplicas(), minISRKey, strconv.Itoa(minISR))
		someBroker := func() int32 { return rapid.SampledFrom(brokers).Draw(t, "broker") }
		var committed int64
		var lost ids
		losing := func(keep func(end int64) int64, restart func(int32)) func(*rapid.T) {
			return func(*rapid.T) {
				if id := someBroker(); len(union(lost, id)) < minISR {
					lost, c.ends[id] = union(lost, id), keep(c.ends[id])
					restart(id)
				}
			}
		}
		actions := map[string]func(*rapid.T){
			"": func(*rapid.T) {
				state := c.state()
				if state.Leader != noLeader {
					require.GreaterOrEqual(t, c.ends[state.Leader], committed, "%+v", state)
				}
				if len(state.ISR) == len(state.Replicas) {
					lost = nil
				}
				for _, id := range without(brokers, state.Replicas...) {
					c.ends[id] = 0
				}
			},
			"write": func(*rapid.T) {
				if state := c.state(); len(state.ISR) >= minISR {
					committed = c.ends[state.Leader] + 1
					for _, id := range state.ISR {
						c.ends[id] = committed
					}
				}
			},
			"catch up": func(*rapid.T) {
				if id, state := someBroker(), c.state(); state.Leader != noLeader && slices.Contains(without(state.Replicas, state.ISR...), id) {
					c.ends[id] = c.ends[state.Leader]
					_ = c.propose(union(state.ISR, id)...)
				}
			},
			"reassign":  func(*rapid.T) { require.NoError(t, c.reassign(someReplicas()...)) },
			"cancel":    func(*rapid.T) { _ = c.reassign() },
			"fence":     func(*rapid.T) { c.fence(someBroker()) },
			"kill":      func(*rapid.T) { c.restartUnclean(someBroker()) },
			"report":    func(*rapid.T) { c.report(brokers...) },
			"power cut": losing(func(end int64) int64 { return rapid.Int64Range(0, end).Draw(t, "kept") }, c.restartUnclean),
			"wipe":      losing(func(int64) int64 { return 0 }, c.restartWiped),
		}
		for range 4 {
			t.Repeat(actions)
		}
	})
}

func TestOfflineLogIsNotWaitedForWhereAnotherHadEveryCommittedRecordOnDisk(t *testing.T) {
	for highWatermark, leader := range map[int64]int32{10: 2, 11: noLeader} {
		c := contested(t, 10, 12)
		topicID := c.Image.Topic("t").ID
		c.commit(c.ReplicaFailed(3, topicID, 0))
		for id, end := range map[int32]metadata.LogEnd{2: {Offset: 10}, 3: {Offset: 12, HighWatermark: highWatermark}} {
			end.TopicID, end.LeaderEpoch, end.Synced = topicID, c.state().LeaderEpoch, true
			c.LogEnds[id] = NewLogEnds(c.Image.Broker(id).Epoch, []metadata.LogEnd{end})
		}
		c.commit(c.UseLogEnds(2))
		require.Equal(t, leader, c.state().Leader)
	}
}

func TestEmptiedReplicaIsNoCandidateAndItsOldFetchesAreFenced(t *testing.T) {
	c := replicated(t)
	topicID := c.Image.Topic("t").ID
	require.Empty(t, c.ReplicaEmptied(1, topicID, 0, c.state().LeaderEpoch), "it has not failed")
	c.commit(c.ReplicaFailed(1, topicID, 0))
	before := c.state()
	require.Contains(t, brokersOf(before.FormerISR), int32(1))

	c.commit(c.ReplicaEmptied(1, topicID, 0, before.LeaderEpoch))
	after := c.state()
	require.Empty(t, after.Offline)
	require.Empty(t, after.FormerISR)
	require.Equal(t, before.Leader, after.Leader)
	require.Greater(t, after.LeaderEpoch, before.LeaderEpoch)

	c.commit(c.ReplicaFailed(1, topicID, 0))
	require.Empty(t, c.ReplicaEmptied(1, topicID, 0, before.LeaderEpoch), "a late repeat says nothing of the second failure")
}
