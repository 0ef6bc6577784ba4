package groups_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/protocol"
)

func TestPartitionMovesOnlyAfterItsOwnerHasLetGo(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, b := f.modern("a"), f.modern("b")
		assert.Equal(f, []int32{0, 1, 2, 3}, a.mustBeat())
		assert.Empty(f, b.mustBeat())
		assert.Equal(f, []int32{0, 1}, a.mustBeat())
		assert.Empty(f, b.mustBeat(), "a has been told, and has not answered")
		assert.Less(f, a.request.MemberEpoch, b.request.MemberEpoch)
		assert.Equal(f, "consumer Reconciling", f.listing())

		a.mustBeat()
		assert.Equal(f, []int32{2, 3}, b.mustBeat())
		assert.Equal(f, "consumer Stable", f.listing())
	})
}

func TestMemberThatIsRevokingIsLeftAloneWhileTheTargetMoves(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a := f.modern("a")
		a.mustBeat()
		f.modern("b").mustBeat()
		told, err := a.send()
		require.NoError(f, err)

		for i := range 4 {
			f.modern(fmt.Sprint("c", i)).mustBeat()
			again, err := a.send()
			require.NoError(f, err)
			assert.Equal(f, told, again)
		}
	})
}

func TestMemberThatDoesNotRevokeInTimeIsFenced(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, b := f.modern("a"), f.modern("b")
		a.mustBeat()
		for range rebalanceTimeout / time.Second {
			assert.Empty(f, b.mustBeat())
			_, err := a.send()
			require.NoError(f, err)
			pass(time.Second)
		}
		assert.Len(f, b.mustBeat(), 4)
		assert.ErrorIs(f, a.beat(), kerr.UnknownMemberID)
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Join, rebalance.PollInterval}, f.causes())
	})
}

func TestSilentMemberIsRemovedOnceTheLogTakesIt(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		_, b := f.modernPair()
		f.log.FailAppends(kerr.NotEnoughReplicas, false)
		b.beatFor(2 * sessionTimeout)
		assert.Len(f, b.owned, 2)

		f.log.FailAppends(nil, false)
		b.beatFor(2 * time.Second)
		assert.Len(f, b.owned, 4)
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Join, rebalance.SessionTimeout}, f.causes())
	})
}

func TestPreviousEpochIsForgivenOnlyForALostResponse(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, b := f.modernPair()
		b.leave(-1)
		_, err := a.send()
		require.NoError(f, err)
		stale := *a
		assert.Len(f, a.mustBeat(), 4)

		stale.owned[0].Index = -1
		assert.ErrorIs(f, stale.beat(), kerr.FencedMemberEpoch)
		a.request.MemberEpoch++
		assert.ErrorIs(f, a.beat(), kerr.FencedMemberEpoch)
	})
}

func TestQuietHeartbeatNeitherWritesNorWaitsForOtherWrites(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, _ := f.modernPair()
		f.log.Hold()
		background(func() error { return f.commitAs("a", a.request.MemberEpoch, 0) })
		written := len(f.log.Records())

		response, err := f.ConsumerGroupHeartbeat(f.Context(), client, &kmsg.ConsumerGroupHeartbeatRequest{
			Version: 1, Group: group, MemberID: "a", MemberEpoch: a.request.MemberEpoch, RebalanceTimeoutMillis: -1,
		})
		require.NoError(f, err)
		assert.Nil(f, response.Assignment)
		assert.Len(f, f.log.Records(), written)
	})
}

func TestRetryIsNotShownAnAssignmentThatHasNotCommitted(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a := f.modern("a")
		f.log.Hold()
		assert.ErrorIs(f, a.beat(), kerr.CoordinatorNotAvailable)
		retry := background(a.beat)
		assert.Empty(f, retry)
		f.log.Release()
		assert.NoError(f, now(f, retry))
	})
}

func TestJoinersWithinTheIntervalShareOneAssignment(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("consumer.assignment.interval.ms", "1000")
		a, b, c := f.modern("a"), f.modern("b"), f.modern("c")
		for _, m := range []*modernMember{a, b, c} {
			m.mustBeat()
		}
		assert.Len(f, a.mustBeat(), 4)
		assert.Equal(f, "consumer Assigning", f.listing())
		pass(time.Second)
		f.settle(a, b, c)
	})
}

func TestAssignmentFollowsTheTopics(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a := f.modern("a")
		a.request.SubscribedTopicNames = []string{"t", "later"}
		a.mustBeat()
		f.broker.SetTopic("unrelated", 9)
		a.mustBeat()
		assert.Len(f, f.causes(), 1)

		f.broker.SetTopic("later", 2)
		assert.Len(f, a.mustBeat(), 6)
		f.broker.SetTopic("t", 5)
		assert.Len(f, a.mustBeat(), 7)
		f.broker.SetTopic("later", 0)
		assert.Len(f, a.mustBeat(), 5)
		a.request.SubscribedTopicNames = []string{}
		assert.Empty(f, a.mustBeat())
		assert.Equal(f, []rebalance.Cause{rebalance.Join, rebalance.Partitions, rebalance.Partitions, rebalance.Partitions, rebalance.Subscription}, f.causes())
	})
}

func TestRegularExpressionMatchesWholeNamesThatTheClientMayDescribe(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		for _, name := range []string{"t-1", "t-secret", "xt-1"} {
			f.broker.SetTopic(name, 1)
		}
		a := f.modern("a")
		a.request.SubscribedTopicNames, a.request.SubscribedTopicRegex = nil, new("t-|t-.+")
		assert.Empty(f, a.mustBeat())
		assert.Len(f, a.mustBeat(), 1)
		f.broker.SetTopic("t-2", 2)
		assert.Len(f, a.mustBeat(), 1)
		assert.Len(f, a.mustBeat(), 3)

		outcomes, err := f.DeleteOffsets(f.Context(), group, []protocol.TopicPartition{{Topic: "t-2"}, {Topic: "t"}})
		require.NoError(f, err)
		assert.Equal(f, []error{kerr.GroupSubscribedToTopic, nil}, outcomes)

		a.leave(-1)
		require.NoError(f, f.DeleteGroup(f.Context(), group))
		assert.Empty(f, f.log.Compacted().Records())
	})
}

func TestMajorityChoosesTheAssignor(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.SetTopic("t", 3)
		f.broker.SetTopic("u", 3)
		a, b := f.modern("a"), f.modern("b")
		a.request.SubscribedTopicNames, b.request.SubscribedTopicNames = []string{"t", "u"}, []string{"t", "u"}
		f.settle(a, b)
		assert.Len(f, a.owned, 3)

		b.request.ServerAssignor = new("range")
		f.settle(a, b)
		assert.Equal(f, "range", f.describe().AssignorName)
		assert.Equal(f, []int32{2, 2}, b.mustBeat())
	})
}

func TestStaticMembersPartitionsWaitForIt(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, b := f.modern("a").static("i"), f.modern("b")
		f.settle(a, b)
		epoch, owned := b.request.MemberEpoch, a.mustBeat()
		successor := f.modern("a2").static("i")
		assert.ErrorIs(f, successor.beat(), kerr.UnreleasedInstanceID)

		a.leave(-2)
		b.beatFor(sessionTimeout / 2)
		assert.Equal(f, owned, successor.mustBeat())
		assert.Equal(f, epoch, successor.request.MemberEpoch)
		a.request.MemberEpoch = epoch
		assert.ErrorIs(f, a.beat(), kerr.FencedInstanceID)

		successor.leave(-2)
		b.beatFor(sessionTimeout + time.Second)
		assert.Len(f, b.owned, 4)
	})
}

func TestCommitFromAnEarlierEpochIsGoodOnlyForPartitionsHeldSince(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		a, b := f.modernPair()
		before := a.request.MemberEpoch
		b.leave(-1)
		a.mustBeat()
		assert.NoError(f, f.commitAs("a", before, 0))
		assert.ErrorIs(f, f.commitAs("a", before, 3), kerr.StaleMemberEpoch)
		assert.ErrorIs(f, f.commitAs("a", before+2, 0), kerr.StaleMemberEpoch)
		assert.ErrorIs(f, f.commitAs("b", before, 3), kerr.UnknownMemberID)
		assert.ErrorIs(f, f.commitAs("", -1, 0), kerr.UnknownMemberID)

		_, err := f.FetchOffsets(f.Context(), &kmsg.OffsetFetchRequestGroup{Group: group, MemberID: new("a"), MemberEpoch: before}, false)
		assert.ErrorIs(f, err, kerr.StaleMemberEpoch)
	})
}

func TestFullConsumerGroupRefusesAnotherMember(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("group.consumer.max.size", "2")
		f.modernPair()
		assert.ErrorIs(f, f.modern("c").beat(), kerr.GroupMaxSizeReached)
	})
}

func TestBadHeartbeatIsRefusedAndLeavesNoGroup(t *testing.T) {
	t.Parallel()
	type request = kmsg.ConsumerGroupHeartbeatRequest
	run(t, func(f *fixture) {
		for _, bad := range []struct {
			want  *kerr.Error
			spoil func(*request)
		}{
			{kerr.InvalidRequest, func(r *request) { r.Group = " " }},
			{kerr.InvalidRequest, func(r *request) { r.MemberID = "" }},
			{kerr.InvalidRequest, func(r *request) { r.MemberID = strings.Repeat("x", 40000) }},
			{kerr.InvalidRequest, func(r *request) { r.RackID = new("") }},
			{kerr.InvalidRequest, func(r *request) { r.RebalanceTimeoutMillis = -1 }},
			{kerr.InvalidRequest, func(r *request) { r.SubscribedTopicNames = nil }},
			{kerr.InvalidRequest, func(r *request) { r.MemberEpoch = -2 }},
			{kerr.InvalidRequest, func(r *request) { r.MemberEpoch = -3 }},
			{kerr.GroupIDNotFound, func(r *request) { r.MemberEpoch = 5 }},
			{kerr.UnsupportedAssignor, func(r *request) { r.ServerAssignor = new("sticky") }},
			{kerr.InvalidRegularExpression, func(r *request) { r.SubscribedTopicRegex = new("a)(b") }},
		} {
			m := f.modern("a")
			bad.spoil(&m.request)
			assert.ErrorIs(f, m.beat(), bad.want)
		}
		assert.Empty(f, f.log.Records())
	})
}
