package endtoend

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestOffsetsAndDeletionsSurviveAKill(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	for _, group := range []string{"kept", "deleted"} {
		require.Equal(t, []int16{0}, commitCodes(wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 9, l.commitRequest(group, 7, 0))))
	}
	require.Zero(t, wiretest.Ask[*kmsg.DeleteGroupsResponse](t, l.Conn, 2, &kmsg.DeleteGroupsRequest{Groups: []string{"deleted"}}).Groups[0].ErrorCode)

	set := testhook.Of(l.cluster)
	require.NoError(t, set.Kill(set.IDs()[0]))
	require.NoError(t, set.Restart(t.Context(), set.IDs()[0]))
	l.follow(t, set.IDs()[0], -1)
	assert.EqualValues(t, 7, l.fetch(t, 9, "kept", 0)[0].Offset)
	assert.Empty(t, l.fetch(t, 9, "deleted"))
	assert.Len(t, wiretest.Ask[*kmsg.ListGroupsResponse](t, l.Conn, 5, &kmsg.ListGroupsRequest{}).Groups, 1)
}

// follow asks a broker for the coordinator until one other than gone serves,
// and connects to it.
func (l *groupRig) follow(t *testing.T, asked, gone int32) (coordinator int32) {
	t.Helper()
	guide := wiretest.Dial(t, l.cluster.Addrs()[slices.Index(testhook.Of(l.cluster).IDs(), asked)])
	for deadline := time.After(patience); ; {
		found := wiretest.Ask[*kmsg.FindCoordinatorResponse](t, guide, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "kept"})
		if found.ErrorCode == 0 && found.NodeID != gone {
			l.Conn = wiretest.Dial(t, fmt.Sprint(found.Host, ":", found.Port))
			if wiretest.Ask[*kmsg.OffsetFetchResponse](t, l.Conn, 7, &kmsg.OffsetFetchRequest{Group: "kept"}).ErrorCode == 0 {
				return found.NodeID
			}
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-deadline:
			t.Fatal("no coordinator took over")
		}
	}
}

func TestCoordinatorMovesWithItsPartitionAndKeepsCommitsAndMembers(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(testhook.Set, int32) error{"killed": testhook.Set.Kill, "stopped": testhook.Set.Stop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := startGroupRig(t, brokertest.Brokers(3), brokertest.Settings(map[string]string{
				"offsets.topic.num.partitions": "1", "offsets.commit.timeout.ms": "60000",
				"group.consumer.max.session.timeout.ms": "600000", "group.consumer.session.timeout.ms": "600000",
			}))
			set := testhook.Of(l.cluster)
			former := l.follow(t, set.IDs()[0], -1)
			survivor := slices.IndexFunc(set.IDs(), func(id int32) bool { return id != former })
			elsewhere := wiretest.Dial(t, l.cluster.Addrs()[survivor])
			assert.Equal(t, kerr.NotCoordinator.Code, wiretest.Ask[*kmsg.HeartbeatResponse](t, elsewhere, 4, &kmsg.HeartbeatRequest{Group: "classic"}).ErrorCode)

			modern := l.joinModern(t, "modern", "t")
			classic := wiretest.Ask[*kmsg.JoinGroupResponse](t, l.Conn, 3, &kmsg.JoinGroupRequest{
				Group: "classic", SessionTimeoutMillis: 600000, RebalanceTimeoutMillis: 600000,
				ProtocolType: "workers", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p"}},
			})
			wiretest.Ask[*kmsg.SyncGroupResponse](t, l.Conn, 3, &kmsg.SyncGroupRequest{Group: "classic", MemberID: classic.MemberID, Generation: 1})
			require.Equal(t, []int16{0}, commitCodes(wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 9, l.commitRequest("kept", 7, 0))))

			require.NoError(t, end(set, former))
			l.follow(t, set.IDs()[survivor], former)
			assert.EqualValues(t, 7, l.fetch(t, 9, "kept", 0)[0].Offset)
			assert.Equal(t, []int16{0}, commitCodes(wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 9, l.commitRequest("kept", 8, 0))))
			assert.Zero(t, wiretest.Ask[*kmsg.HeartbeatResponse](t, l.Conn, 4, &kmsg.HeartbeatRequest{Group: "classic", MemberID: classic.MemberID, Generation: 1}).ErrorCode)
			assert.Equal(t, modern, wiretest.Ask[*kmsg.ConsumerGroupHeartbeatResponse](t, l.Conn, 0, &kmsg.ConsumerGroupHeartbeatRequest{
				Group: "modern", MemberID: *modern.MemberID, MemberEpoch: modern.MemberEpoch,
				SubscribedTopicNames: []string{"t"}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
			}))
		})
	}
}
