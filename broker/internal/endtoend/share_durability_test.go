package endtoend

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/protocol"
)

// leaveUnfinished has a member be done with offsets 0, 1 and 3, release 2 and keep 4.
func (q *queue) leaveUnfinished() *member {
	q.startAt(0)
	q.produce(q.client, 5)
	alice := q.member("alice")
	require.Equal(q.t, []string{"0-4 x1"}, alice.fetch(patience))
	for offset, verdict := range []int8{accept, reject, release, accept} {
		require.Zero(q.t, alice.acknowledge(int64(offset), verdict))
	}
	return alice
}

// finish checks that another member gets just what was left unfinished.
func (q *queue) finish(leader int32) {
	bob := &member{queue: q, Conn: q.dial(leader), id: "bob"}
	var runs []string
	q.eventually(func() bool {
		runs = append(runs, bob.fetch(patience)...)
		return len(runs) >= 2
	})
	assert.Equal(q.t, []string{"2-2 x2", "4-4 x1"}, runs)
	require.Zero(q.t, bob.acknowledge(2, accept))
	require.Zero(q.t, bob.acknowledge(4, accept))
	assert.Equal(q.t, [2]int64{5, 0}, q.standing(leader))
}

func TestAcknowledgementsAndMembersSurviveAKillAfterPruning(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.Setting("share.coordinator.state.topic.prune.interval.ms", "1"),
		brokertest.Setting("share.coordinator.snapshot.update.records.per.snapshot", "2"), brokertest.Setting("group.share.max.session.timeout.ms", "600000"),
		brokertest.Setting("group.share.session.timeout.ms", "600000"))
	q.leaveUnfinished()
	joined := q.heartbeat("carol", 0)
	q.eventually(func() bool {
		return askQueue[*kmsg.ListOffsetsResponse](q, &kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: protocol.ShareGroupStateTopic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: -2}}},
		}}).Topics[0].Partitions[0].Offset > 0
	})

	set := testhook.Of(q.cluster)
	require.NoError(t, set.Kill(set.IDs()[0]))
	require.NoError(t, set.Restart(t.Context(), set.IDs()[0]))
	q.finish(set.IDs()[0])
	q.client = q.newClient()
	assert.Equal(t, joined, q.heartbeat("carol", joined.MemberEpoch))
}

func TestAcknowledgementsSurviveTheLossOfTheLeader(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.Brokers(3))
	q.leaveUnfinished()
	set, former := testhook.Of(q.cluster), q.leader("t")
	for _, node := range set.IDs() {
		assert.Equal(t, [2]int64{2, 2}, q.standing(node))
	}
	require.NoError(t, set.Kill(former))
	// A second question could go to a broker that has not yet heard of the election.
	var successor int32
	q.eventually(func() bool { successor = q.leader("t"); return successor != former })
	q.finish(successor)
}

func TestAcknowledgementsSurviveTheLossOfTheCoordinator(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.Brokers(3))
	q.leaveUnfinished()
	set, former := testhook.Of(q.cluster), q.leader(protocol.ShareGroupStateTopic)
	survivors := slices.DeleteFunc(slices.Clone(set.IDs()), func(id int32) bool { return id == former })
	require.NoError(t, set.Kill(former))
	for _, node := range survivors {
		q.eventually(func() bool { return q.standing(node) == [2]int64{2, 2} })
	}
}

func TestADeletedGroupLeavesNoStateBehind(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.leaveUnfinished()
	require.Zero(t, askQueue[*kmsg.DeleteGroupsResponse](q, &kmsg.DeleteGroupsRequest{Groups: []string{"g"}}).Groups[0].ErrorCode)
	assert.Equal(t, [2]int64{-1, -1}, q.standing(q.leader("t")))
}
