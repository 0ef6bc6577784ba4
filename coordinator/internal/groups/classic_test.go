package groups_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/rebalance"
)

func TestFollowersWaitUntilTheLeadersAssignmentHasCommitted(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		leader, follower := joinPair(f.classic(), f.classic())
		early := follower.sync()
		assert.Empty(f, early)
		assert.NoError(f, follower.heartbeat(), "only the join phase asks for a rejoin")

		f.log.Hold()
		assigning := leader.sync(leader.gets(0), follower.gets(1, 2))
		late := follower.sync()
		assert.Empty(f, early)
		assert.Empty(f, late)
		assert.NoError(f, leader.heartbeat(), "a heartbeat does not wait for the log")

		f.log.Release()
		assert.Equal(f, []int32{0}, f.assigned(assigning))
		assert.Equal(f, []int32{1, 2}, f.assigned(early))
		assert.Equal(f, []int32{1, 2}, f.assigned(late))
	})
}

func TestJoinBetweenThePhasesVoidsTheLeadersAssignment(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		leader, follower := joinPair(f.classic(), f.classic())
		waiting := follower.sync()
		newcomer := f.classic().join()

		f.isCode(kerr.RebalanceInProgress, now(f, waiting).ErrorCode)
		f.isCode(kerr.RebalanceInProgress, now(f, leader.sync(leader.gets(0, 1, 2, 3))).ErrorCode)
		assert.ErrorIs(f, leader.heartbeat(), kerr.RebalanceInProgress)
		follower.join()
		assert.Len(f, leader.admitted(leader.join()).Members, 3)
		assert.Empty(f, now(f, newcomer).Members, "only the leader sees the others")
	})
}

func TestNewMemberIsAskedToComeBackWithItsID(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		first := f.classic().alone()
		second := f.classic()
		second.request.Version = 4
		invitation := now(f, second.join())
		f.isCode(kerr.MemberIDRequired, invitation.ErrorCode)
		assert.NoError(f, first.heartbeat())

		// One that never comes back holds a rebalance up for one session only.
		rejoin := first.join()
		assert.Empty(f, rejoin)
		pass(sessionTimeout)
		assert.Len(f, first.admitted(rejoin).Members, 1)
		second.request.MemberID = invitation.MemberID
		f.isCode(kerr.UnknownMemberID, now(f, second.join()).ErrorCode)
	})
}

func TestFollowerRebalancesTheGroupOnlyIfItsMetadataChanged(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		leader, follower := stablePair(f.classic(), f.classic())
		assert.Equal(f, leader.generation, follower.admitted(follower.join()).Generation)
		assert.NoError(f, leader.heartbeat())

		assert.Empty(f, follower.subscribing(nil, "t", "u").join())
		assert.ErrorIs(f, leader.heartbeat(), kerr.RebalanceInProgress)
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Join, rebalance.Subscription}, f.causes())
	})
}

func TestLeadersRejoinIsPutDownToPartitionsOnlyIfATopicGrew(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		m := f.classic().alone()
		m.subscribing([]int32{0, 1}, "t").alone()
		f.broker.SetTopic("t", 8)
		assert.EqualValues(f, 3, m.alone().generation)
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Rejoin, rebalance.Partitions}, f.causes())
	})
}

func TestMembersVoteAmongTheProtocolsThatAllSupport(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, b := stablePair(f.classic().supporting("x", "y", "z"), f.classic().supporting("w", "z", "y"))
		f.isCode(kerr.InconsistentGroupProtocol, now(f, f.classic().supporting("x", "w").join()).ErrorCode)
		worker := f.classic().supporting("y")
		worker.request.ProtocolType = "connect"
		f.isCode(kerr.InconsistentGroupProtocol, now(f, worker.join()).ErrorCode)

		f.classic().supporting("x", "z", "y").join()
		b.join()
		assert.Equal(f, "z", *a.admitted(a.join()).Protocol)
	})
}

func TestSilentMemberLosesItsPartitionsAfterItsSession(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		leader, follower := stablePair(f.classic(), f.classic())
		follower.beatFor(sessionTimeout - time.Second)
		assert.NoError(f, follower.heartbeat())
		pass(time.Second)
		assert.ErrorIs(f, follower.heartbeat(), kerr.RebalanceInProgress)
		assert.Equal(f, follower.id(), follower.admitted(follower.join()).LeaderID)
		assert.ErrorIs(f, leader.heartbeat(), kerr.UnknownMemberID)
		assert.Equal(f, rebalance.SessionTimeout, f.causes()[2])
	})
}

func TestCommitCountsAsAHeartbeat(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		m := f.classic().alone()
		for range 3 {
			pass(sessionTimeout - time.Second)
			require.NoError(f, f.commitAs(m.id(), m.generation, 0))
		}
	})
}

func TestMemberThatBeatsButDoesNotRejoinIsDropped(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		stuck, newcomer := f.classic().alone(), f.classic()
		join := newcomer.join()
		stuck.beatFor(rebalanceTimeout - time.Second)
		assert.Empty(f, join, "a member that waits for its answer outlasts its session")
		pass(time.Second)
		assert.Len(f, newcomer.admitted(join).Members, 1)
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Join, rebalance.PollInterval}, f.causes())
	})
}

func TestLeaderThatBeatsButDoesNotSyncIsDropped(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		leader, follower := joinPair(f.classic(), f.classic())
		sync := follower.sync()
		leader.beatFor(rebalanceTimeout)
		f.isCode(kerr.RebalanceInProgress, now(f, sync).ErrorCode)
		assert.Len(f, follower.admitted(follower.join()).Members, 1)
	})
}

func TestLeavingIsToldApartFromNotPolling(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, b := stablePair(f.classic(), f.classic())
		a.leave("consumer poll timeout has expired.")
		b.leave("the consumer is being closed")
		assert.Equal(f, []rebalance.Cause{rebalance.PollInterval, rebalance.Leave}, f.causes()[2:])
		f.failOver()
		assert.Equal(f, "classic Empty", f.listing())
	})
}

func TestHistoryIsBounded(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		for range 100 {
			f.classic().alone().leave(strings.Repeat("x", 30000))
		}
		events, err := f.Rebalances(f.Context(), group)
		require.NoError(f, err)
		assert.Len(f, events, 64)
		assert.EqualValues(f, 199, events[63].Generation)
		assert.Len(f, events[63].Reason, 256)
	})
}

func TestFirstRebalanceWaitsWhileMembersKeepArriving(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("group.initial.rebalance.delay.ms", "3000")
		first := f.classic().join()
		pass(2 * time.Second)
		f.classic().join()
		pass(3 * time.Second)
		assert.Empty(f, first)
		pass(time.Second)
		assert.Len(f, now(f, first).Members, 2)
	})
}

func TestStaticMemberReturnsWithoutARebalance(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		former, other := stablePair(f.static("i"), f.classic())
		restarted := f.static("i")
		restarted.request.SessionTimeoutMillis = 3 * int32(sessionTimeout.Milliseconds())
		response := restarted.admitted(restarted.join())
		assert.True(f, response.SkipAssignment)
		assert.Equal(f, former.generation, restarted.generation)
		assert.Equal(f, []int32{0, 1}, f.assigned(restarted.sync()))
		assert.ErrorIs(f, former.heartbeat(), kerr.FencedInstanceID)

		f.failOver()
		other.beatFor(2 * sessionTimeout)
		assert.NoError(f, restarted.heartbeat(), "the new id and the new timeout are both in the log")
	})
}

func TestOldStaticLeaderIsNotToldThatItLeads(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		former, restarted := f.static("i").alone(), f.static("i")
		restarted.request.Version = 5
		response := restarted.admitted(restarted.join())
		assert.Equal(f, former.id(), response.LeaderID)
		assert.Empty(f, response.Members)
	})
}

func TestStaticMemberIsNotReplacedUnlessTheLogTakesIt(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		former := f.static("i").alone()
		f.log.FailAppends(kerr.NotEnoughReplicas, false)
		f.isCode(kerr.CoordinatorNotAvailable, now(f, f.static("i").join()).ErrorCode)
		assert.NoError(f, former.heartbeat())
	})
}

func TestAbsentStaticMemberKeepsItsPlaceThroughARebalance(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		absent := f.static("i")
		absent.request.SessionTimeoutMillis = 10 * int32(rebalanceTimeout.Milliseconds())
		absent.alone()
		newcomer := f.classic()
		join := newcomer.join()
		pass(rebalanceTimeout)
		assert.Len(f, newcomer.admitted(join).Members, 2)

		outcomes, _, err := f.LeaveGroup(f.Context(), group, []kmsg.LeaveGroupRequestMember{{InstanceID: new("i")}, {InstanceID: new("j")}})
		require.NoError(f, err)
		assert.Equal(f, []error{nil, kerr.UnknownMemberID}, outcomes)
	})
}

func TestAssignmentThatTheLogRefusesStartsAnotherRebalance(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		leader, follower := joinPair(f.classic(), f.classic())
		waiting := follower.sync()
		f.log.FailAppends(kerr.NotEnoughReplicas, false)
		f.isCode(kerr.CoordinatorNotAvailable, now(f, leader.sync(follower.gets(0))).ErrorCode)
		f.isCode(kerr.CoordinatorNotAvailable, now(f, waiting).ErrorCode)
		assert.Equal(f, "classic PreparingRebalance", f.listing())
	})
}

func TestStableGroupGoesOnUnderANewCoordinator(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		leader, follower := stablePair(f.classic(), f.classic())
		interrupted := f.classic().join()
		f.failOver()
		f.isCode(kerr.NotCoordinator, now(f, interrupted).ErrorCode)
		assert.NoError(f, leader.heartbeat())
		assert.Equal(f, []int32{2, 3}, f.assigned(follower.sync()))

		pass(sessionTimeout)
		assert.Equal(f, "classic Empty", f.listing(), "loading starts the sessions")
	})
}

func TestHeartbeatHidesThatTheShardIsLoading(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		m := f.classic().alone()
		defer f.log.StallReads()()
		f.lead(f.log)
		assert.NoError(f, m.heartbeat())
		assert.ErrorIs(f, f.commitAs(m.id(), m.generation, 0), kerr.CoordinatorLoadInProgress)
	})
}

func TestFullGroupRefusesAnotherMember(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("group.max.size", "2")
		a, b := stablePair(f.classic(), f.classic())
		f.isCode(kerr.GroupMaxSizeReached, now(f, f.classic().join()).ErrorCode)

		f.broker.Set("group.max.size", "1")
		f.failOver()
		first := a.join()
		f.isCode(kerr.GroupMaxSizeReached, now(f, b.join()).ErrorCode)
		assert.Len(f, a.admitted(first).Members, 1)
	})
}

func TestBadJoinIsRefusedAndLeavesNoGroup(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		long := strings.Repeat("x", 40000)
		for _, bad := range []struct {
			want  *kerr.Error
			spoil func(*kmsg.JoinGroupRequest)
		}{
			{kerr.InvalidGroupID, func(r *kmsg.JoinGroupRequest) { r.Group = "" }},
			{kerr.InvalidSessionTimeout, func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 1 }},
			{kerr.UnknownMemberID, func(r *kmsg.JoinGroupRequest) { r.MemberID = "stranger" }},
			{kerr.InvalidRequest, func(r *kmsg.JoinGroupRequest) { r.Group = long }},
			{kerr.InvalidRequest, func(r *kmsg.JoinGroupRequest) { r.InstanceID = &long }},
			{kerr.InvalidRequest, func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = long }},
		} {
			m := f.classic()
			bad.spoil(&m.request)
			f.isCode(bad.want, now(f, m.join()).ErrorCode)
		}
		assert.Empty(f, f.log.Records())
	})
}
