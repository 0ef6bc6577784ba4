package groups_test

import (
	"fmt"
	"sort"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestMembersOfAllClassicGroupsShareOneBoundOnMemory(t *testing.T) {
	t.Parallel()
	// The coordinator keeps a name without copying it, so the test needs little memory itself.
	name := string(make([]byte, 32_000))
	protocols := []kmsg.JoinGroupRequestProtocol{{Name: "range"}}
	for len(protocols) < 250 {
		protocols = append(protocols, kmsg.JoinGroupRequestProtocol{Name: name[len(protocols):]})
	}
	run(t, func(f *fixture) {
		heavy := func(i int) *classicMember {
			m := f.classic()
			m.request.Group, m.request.Protocols = fmt.Sprint(group, i), protocols
			return m
		}
		const fitting = 33
		fill := func() (last *classicMember) {
			for i := range fitting {
				last = heavy(i)
				last.admitted(last.join())
			}
			f.isCode(kerr.GroupMaxSizeReached, now(f, heavy(fitting).join()).ErrorCode)
			return last
		}

		last := fill()
		last.admitted(last.join())
		f.classic().alone()

		pass(2 * sessionTimeout)
		fill()
		f.failOver()
		fill()
	})
}

const smallMemory = 100_000

// runTight runs a test on a broker with little memory for members, and then
// checks that all of it comes back once they have gone.
func runTight(t *testing.T, test func(f *fixture)) {
	run(t, func(f *fixture) {
		f.broker.Set("klamm.max.group.member.bytes", fmt.Sprint(smallMemory))
		room := f.room()
		require.InDelta(f, smallMemory, room, 1000)
		test(f)
		pass(10 * rebalanceTimeout)
		require.Equal(f, room, f.room())
	})
}

// room returns the size of the largest metadata with which a classic member is admitted.
func (f *fixture) room() int {
	return sort.Search(smallMemory, func(size int) bool {
		m := f.classic()
		m.request.Group, m.request.ProtocolType, m.request.Protocols[0].Metadata = "probe", "probe", make([]byte, size+1)
		response := now(f, m.join())
		if response.ErrorCode != 0 {
			f.isCode(kerr.GroupMaxSizeReached, response.ErrorCode)
			return true
		}
		_, _, err := f.LeaveGroup(f.Context(), "probe", []kmsg.LeaveGroupRequestMember{{MemberID: response.MemberID}})
		require.NoError(f, err)
		return false
	})
}

// longNames returns names of topics that do not exist, of 10,000 bytes each.
func longNames(count int) (names []string) {
	for i := range count {
		names = append(names, strings.Repeat("x", 10_000)+fmt.Sprint(i))
	}
	return names
}

func TestClassicAssignmentsCountTowardsTheBound(t *testing.T) {
	t.Parallel()
	runTight(t, func(f *fixture) {
		m := f.classic()
		assign := func(size int) int16 {
			m.admitted(m.join())
			return now(f, m.sync(kmsg.SyncGroupRequestGroupAssignment{MemberID: m.id(), MemberAssignment: make([]byte, size)})).ErrorCode
		}
		f.isCode(kerr.GroupMaxSizeReached, assign(smallMemory))
		require.Zero(f, assign(60_000))
		require.Zero(f, assign(60_000), "it replaces the one before")
		require.Less(f, f.room(), 40_000)
		f.failOver()
		require.Less(f, f.room(), 40_000)
	})
}

func TestUnansweredInvitationsCountTowardsTheBound(t *testing.T) {
	t.Parallel()
	runTight(t, func(f *fixture) {
		var code int16
		for range smallMemory / 500 {
			m := f.classic()
			m.request.Version = 9
			code = now(f, m.join()).ErrorCode
		}
		f.isCode(kerr.GroupMaxSizeReached, code)
	})
}

func TestConsumerSubscriptionsCountTowardsTheBound(t *testing.T) {
	t.Parallel()
	runTight(t, func(f *fixture) {
		a, b := f.modern("a"), f.modern("b")
		a.request.SubscribedTopicNames, b.request.SubscribedTopicNames, b.request.Group = longNames(6), longNames(6), "other"
		a.mustBeat()
		require.ErrorIs(f, b.beat(), kerr.GroupMaxSizeReached)
		f.failOver()
		require.ErrorIs(f, b.beat(), kerr.GroupMaxSizeReached)

		a.request.SubscribedTopicNames = longNames(10)
		require.ErrorIs(f, a.beat(), kerr.GroupMaxSizeReached)
		a.request.SubscribedTopicNames = longNames(1)
		a.mustBeat()
		b.mustBeat()
	})
}

func TestBrokerThatAssignmentsHaveFilledServesOnlyTheMembersItHas(t *testing.T) {
	t.Parallel()
	runTight(t, func(f *fixture) {
		f.broker.SetTopic("wide", 1000)
		a, b := f.modern("a"), f.modern("b")
		b.request.Group, b.request.SubscribedTopicNames, b.request.SubscribedTopicRegex = "other", nil, new("nothing")
		b.mustBeat()
		a.request.SubscribedTopicRegex = new("w.*")
		a.mustBeat()
		require.Len(f, a.mustBeat(), 1004)

		require.ErrorIs(f, f.modern("c").beat(), kerr.GroupMaxSizeReached)
		b.request.SubscribedTopicRegex = new("w.*")
		require.ErrorIs(f, b.beat(), kerr.GroupMaxSizeReached)
		f.broker.SetTopic("wide", 1001)
		require.Len(f, a.mustBeat(), 1005)
	})
}

func TestUpgradeThatWouldNotFitLeavesTheClassicGroup(t *testing.T) {
	t.Parallel()
	runTight(t, func(f *fixture) {
		partitions := make([]int32, 1000)
		for i := range partitions {
			partitions[i] = int32(i)
		}
		m := f.classic()
		m.admitted(m.join())
		f.assigned(m.sync(m.gets(partitions...)))
		require.ErrorIs(f, f.modern("a").beat(), kerr.GroupMaxSizeReached)
		require.Equal(f, "classic Stable", f.listing())
	})
}

func TestShareSubscriptionsCountTowardsTheBound(t *testing.T) {
	t.Parallel()
	runTight(t, func(f *fixture) {
		join := func(id string) error {
			_, err := f.ShareGroupHeartbeat(f.Context(), client, &kmsg.ShareGroupHeartbeatRequest{GroupID: id, MemberID: "m", SubscribedTopicNames: longNames(6)})
			return err
		}
		require.NoError(f, join("one"))
		require.NoError(f, join("one"))
		require.ErrorIs(f, join("two"), kerr.GroupMaxSizeReached)
	})
}

func TestListsInsideASubscriptionAreBounded(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.modern("a").mustBeat()
		for _, subscription := range []kmsg.ConsumerMemberMetadata{
			{Topics: make([]string, 200_001)},
			{Version: 1, OwnedPartitions: make([]kmsg.ConsumerMemberMetadataOwnedPartition, 200_001)},
		} {
			m := f.classic()
			m.request.Protocols[0].Metadata = subscription.AppendTo(nil)
			f.isCode(kerr.InconsistentGroupProtocol, now(f, m.join()).ErrorCode)
		}
	})
}
