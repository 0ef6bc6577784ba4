package groups_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/rebalance"
)

// round has a classic member of a consumer group join and sync.
func (m *classicMember) round(owned ...int32) []int32 {
	m.f.Helper()
	assert.Empty(m.f, m.admitted(m.subscribing(owned, "t").join()).LeaderID)
	return m.f.assigned(m.sync())
}

func TestLiveGroupMovesToTheConsumerProtocolAndBack(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		old := f.classic().supporting("cooperative-sticky", "range").alone()
		require.NoError(f, f.commitAs(old.id(), old.generation, 0))

		modern := f.modern("m")
		assert.Empty(f, modern.mustBeat(), "the classic member still owns everything")
		assert.ErrorIs(f, old.heartbeat(), kerr.RebalanceInProgress)
		assert.NoError(f, f.commitAs(old.id(), old.generation, 3))
		assert.Equal(f, []int32{0, 1}, old.round(0, 1, 2, 3))
		assert.Empty(f, modern.mustBeat())
		assert.Equal(f, []int32{0, 1}, old.round(0, 1))
		assert.Equal(f, []int32{2, 3}, modern.mustBeat())

		f.lead(f.log.Compacted())
		assert.Equal(f, "consumer Stable", f.listing())
		assert.NoError(f, old.heartbeat())

		modern.leave(-1)
		assert.Equal(f, "classic PreparingRebalance", f.listing())
		assert.Equal(f, []rebalance.Cause{rebalance.Leave}, f.causes())
		newcomer := f.classic().supporting("range").join()
		assert.Equal(f, "range", *old.admitted(old.join()).Protocol)
		assert.Zero(f, now(f, newcomer).ErrorCode)

		f.lead(f.log.Compacted())
		assert.Equal(f, "classic Stable", f.listing())
		assert.EqualValues(f, 1, f.offset("t", 0))
		assert.Len(f, f.log.Records(), 3, "two offsets and the classic group, and nothing of the consumer group")
	})
}

func TestUpgradeSendsWaitingClassicMembersBackToRejoin(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		first, second := f.classic().alone(), f.classic()
		join := second.join()
		modern := f.modern("m")
		modern.mustBeat()
		response := now(f, join)
		f.isCode(kerr.RebalanceInProgress, response.ErrorCode)

		second.request.MemberID = response.MemberID
		assert.Len(f, first.round(), 2)
		assert.Len(f, second.round(), 1)
		assert.Len(f, modern.mustBeat(), 1)
	})
}

func TestClassicMemberOfAConsumerGroupMustRejoinInTime(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		old, modern := f.classic().alone(), f.modern("m")
		for range rebalanceTimeout / (sessionTimeout / 2) {
			assert.Empty(f, modern.mustBeat())
			old.beatFor(sessionTimeout / 2)
		}
		assert.Len(f, modern.mustBeat(), 4)
		assert.ErrorIs(f, old.heartbeat(), kerr.UnknownMemberID)
	})
}

func TestClassicMemberIsCalledBackWhenItsPartitionsAreFree(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		modern, old := f.modern("m").static("i"), f.classic()
		modern.mustBeat()
		assert.Empty(f, old.round())
		modern.mustBeat()
		assert.NoError(f, old.heartbeat(), "a rejoin would gain it nothing yet")
		modern.mustBeat()
		assert.ErrorIs(f, old.heartbeat(), kerr.RebalanceInProgress)
		assert.Len(f, old.round(), 2)

		outcomes, _, err := f.LeaveGroup(f.Context(), group, []kmsg.LeaveGroupRequestMember{{InstanceID: new("i")}, {MemberID: old.id()}})
		require.NoError(f, err)
		assert.Equal(f, []error{nil, nil}, outcomes)
		assert.Equal(f, "consumer Empty", f.listing())
	})
}

func TestStaticMemberChangesProtocolWithoutARebalance(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		_, other := stablePair(f.static("i"), f.static("j"))
		modern := f.modern("m").static("i")
		assert.Equal(f, []int32{0, 1}, modern.mustBeat())
		assert.NoError(f, other.heartbeat())

		modern.leave(-2)
		back := f.static("i")
		assert.Equal(f, []int32{0, 1}, back.round())
		assert.Equal(f, "classic Stable", f.listing())
		assert.NoError(f, other.heartbeat())
	})
}

func TestEmptyGroupTakesTheProtocolOfItsNextMemberAndKeepsItsOffsets(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("group.consumer.migration.policy", "disabled")
		require.NoError(f, f.commitAs("", -1, 0))
		modern := f.modern("m")
		f.settle(modern)
		f.isCode(kerr.InconsistentGroupProtocol, now(f, f.classic().join()).ErrorCode)
		modern.leave(-1)

		f.classic().alone()
		assert.ErrorIs(f, f.modern("m").beat(), kerr.GroupIDNotFound)
		f.failOver()
		assert.Equal(f, "classic Stable", f.listing())
		assert.EqualValues(f, 1, f.offset("t", 0))
	})
}

func TestGroupThatMayNotDowngradeStillServesItsClassicMembers(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("group.consumer.migration.policy", "upgrade")
		old, modern := f.classic().alone(), f.modern("m")
		modern.mustBeat()
		assert.Len(f, old.round(), 2)
		modern.leave(-1)
		assert.ErrorIs(f, old.heartbeat(), kerr.RebalanceInProgress)
		assert.Len(f, old.round(), 4)
		assert.Equal(f, "consumer Stable", f.listing())
	})
}

func TestGroupThatCannotBeUnderstoodIsNotUpgraded(t *testing.T) {
	t.Parallel()
	withUserData := (&kmsg.ConsumerMemberAssignment{UserData: []byte("tasks")}).AppendTo(nil)
	for _, assignment := range [][]byte{withUserData, []byte("garbage")} {
		run(t, func(f *fixture) {
			m := f.classic()
			m.admitted(m.join())
			now(f, m.sync(kmsg.SyncGroupRequestGroupAssignment{MemberID: m.id(), MemberAssignment: assignment}))
			assert.ErrorIs(f, f.modern("m").beat(), kerr.GroupIDNotFound)
			require.NoError(f, f.commitAs(m.id(), m.generation, 0))
			f.failOver()
			assert.NoError(f, m.heartbeat())
		})
	}
}
