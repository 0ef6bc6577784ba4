package endtoend

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// awaitIdenticalLogs waits until every replica serves the expected values, in the same bytes.
func (r *replicaRig) awaitIdenticalLogs(from int64, expected ...string) {
	r.Helper()
	var first []byte
	for _, id := range r.nodes.IDs() {
		replica := r.at(id)
		r.until("a replica has committed everything", func() bool { return replica.fetch(from).HighWatermark >= from+int64(len(expected)) })
		reply := replica.fetch(from)
		require.Equal(r, expected, r.values(reply), "broker %d", id)
		if first == nil {
			first = reply.RecordBatches
		}
		require.True(r, bytes.Equal(first, reply.RecordBatches), "broker %d", id)
	}
}

// failOver kills the leader, and returns the rig at its successor.
func (r *replicaRig) failOver() (successor *replicaRig, killed int32) {
	killed, survivor := r.state().Leader, r.at(r.followers()[0])
	require.NoError(r, r.nodes.Kill(killed))
	r.until("there is a new leader", func() bool { leader := survivor.state().Leader; return leader != killed && leader >= 0 })
	leader := survivor.state().Leader
	successor = r.at(leader)
	r.until("it knows", func() bool { return successor.state().Leader == leader })
	return successor, killed
}

// stalled has the followers fetch only when a mebibyte is waiting, so that they
// are alive and in sync and yet copy nothing.
var stalled = settings{
	"replica.fetch.min.bytes": "1000000", "replica.fetch.wait.max.ms": "600000",
	"replica.lag.time.max.ms": "600000", "replica.socket.timeout.ms": "600000",
}

// startStalled returns once the followers' first fetches, which do not wait, are behind them.
func startStalled(t *testing.T) *replicaRig {
	r := startReplicaRig(t, 3, 1, settings{"max.message.bytes": "2000000"}, brokertest.Settings(stalled))
	r.produce(0, strings.Repeat("x", 1000000))
	for _, id := range r.followers() {
		follower := r.at(id)
		r.until("a follower has the high watermark", func() bool { return follower.fetch(1).HighWatermark == 1 })
	}
	return r
}

func TestFollowersHoldTheLeadersBytesAndPointToIt(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 1, nil)
	r.produce(0, "a", "b")
	r.produce(0, "c")
	r.awaitIdenticalLogs(0, "a", "b", "c")

	state, follower := r.state(), r.at(r.followers()[0])
	response := wiretest.Ask[*kmsg.ProduceResponse](t, follower.conn, 13, r.produceRequest(1, 0, batchOf("astray")))
	reply := response.Topics[0].Partitions[0]
	r.code(kerr.NotLeaderForPartition, reply.ErrorCode)
	require.Equal(t, kmsg.ProduceResponseTopicPartitionCurrentLeader{LeaderID: state.Leader, LeaderEpoch: state.LeaderEpoch}, reply.CurrentLeader)
	require.True(t, strings.HasSuffix(r.conn.RemoteAddr().String(), ":"+strconv.Itoa(int(response.Brokers[0].Port))))

	old := r.fetchRequest(0)
	old.Version = 10
	r.code(kerr.NotLeaderForPartition, follower.ask(old).Topics[0].Partitions[0].ErrorCode)
}

func TestShareConsumerThatAsksAFollowerIsToldTheLeaderAndNotNodeZero(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 1, nil)
	state, follower := r.state(), r.at(r.followers()[0])
	r.produce(0, "a") // by now the follower knows the partition
	request := &kmsg.ShareFetchRequest{
		GroupID: new("g"), MemberID: new("m"), MaxBytes: 1 << 20, MaxRecords: 1, BatchSize: 1,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: r.topicID, Partitions: make([]kmsg.ShareFetchRequestTopicPartition, 1)}},
	}
	response := wiretest.Ask[*kmsg.ShareFetchResponse](t, follower.conn, 2, request)
	r.code(nil, response.ErrorCode)
	reply := response.Topics[0].Partitions[0]
	r.code(kerr.NotLeaderForPartition, reply.ErrorCode)
	require.Equal(t, kmsg.ShareFetchResponseTopicPartitionCurrentLeader{LeaderID: state.Leader, LeaderEpoch: state.LeaderEpoch}, reply.CurrentLeader)
	require.Len(t, response.NodeEndpoints, 1)
	require.Equal(t, state.Leader, response.NodeEndpoints[0].NodeID)
}

func TestReplicationGoesOnAsTheNumberOfFetchersChanges(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 12, nil)
	partitions := r.describe().Partitions
	for _, fetchers := range []string{"2", "3", "2"} {
		r.configure(kmsg.ConfigResourceTypeBroker, "", settings{"num.replica.fetchers": fetchers})
		for _, state := range partitions {
			r.at(state.Leader).produce(state.Partition, "value")
		}
	}
	require.Equal(t, partitions, r.describe().Partitions)
}

func TestNothingIsAcknowledgedOrShownBeforeTheISRHasIt(t *testing.T) {
	t.Parallel()
	r := startStalled(t)
	request := r.produceRequest(-1, 0, batchOf("waiting"))
	request.TimeoutMillis = 20
	r.code(kerr.RequestTimedOut, r.send(request).ErrorCode)
	require.Empty(t, r.values(r.fetch(1)))
	require.EqualValues(t, 1, r.list(listRequest(replica.Latest)).Offset)
}

func TestDeposedLeaderDropsWhatOnlyItHad(t *testing.T) {
	t.Parallel()
	r := startStalled(t)
	r.code(nil, r.send(r.produceRequest(1, 0, batchOf("only", "here"))).ErrorCode)
	r, killed := r.failOver()
	kept := strings.Repeat("y", 1000000)
	require.EqualValues(t, 1, r.produce(0, kept))

	require.NoError(t, r.nodes.Restart(t.Context(), killed))
	r.awaitISR(3)
	r.awaitIdenticalLogs(1, kept)
}

func TestWaitingWriteFailsWhenLeadershipMoves(t *testing.T) {
	t.Parallel()
	r := startStalled(t)
	state, admin := r.state(), r.at(r.state().Leader)
	request := r.produceRequest(-1, 0, batchOf("in doubt"))
	require.NoError(t, r.conn.Send(request))
	end := listRequest(replica.Latest)
	end.ReplicaID = -2
	r.until("it is appended", func() bool { return admin.list(end).Offset == 2 })

	move := &kmsg.AlterPartitionAssignmentsRequest{TimeoutMillis: forever, AllowReplicationFactorChange: true, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: admin.followers()}},
	}}}
	r.code(nil, wiretest.Ask[*kmsg.AlterPartitionAssignmentsResponse](t, admin.conn, 0, move).Topics[0].Partitions[0].ErrorCode)

	response, err := r.conn.Receive(request)
	require.NoError(t, err)
	reply := response.(*kmsg.ProduceResponse).Topics[0].Partitions[0]
	r.code(kerr.NotLeaderForPartition, reply.ErrorCode)
	require.NotEqual(t, state.Leader, reply.CurrentLeader.LeaderID)
	require.Greater(t, reply.CurrentLeader.LeaderEpoch, state.LeaderEpoch)
}

func TestNothingCommitsBelowMinISR(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 1, settings{"min.insync.replicas": "3"})
	r.produce(0, "safe")
	stopped := r.followers()[0]
	require.NoError(t, r.nodes.Stop(stopped))
	r.awaitISR(2)

	r.code(kerr.NotEnoughReplicas, r.send(r.produceRequest(-1, 0, batchOf("refused"))).ErrorCode)
	r.code(nil, r.send(r.produceRequest(1, 0, batchOf("held"))).ErrorCode)
	require.Equal(t, []string{"safe"}, r.values(r.fetch(0)))

	require.NoError(t, r.nodes.Restart(t.Context(), stopped))
	r.awaitIdenticalLogs(0, "safe", "held")
}

func TestLastLeaderThatLostItsTailDoesNotTakeItFromTheRest(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 1, settings{"min.insync.replicas": "2"})
	ids := r.nodes.IDs()
	r.produce(0, "synced")
	kept := len(r.fetch(0).RecordBatches)
	r.produce(0, "cached")
	for _, id := range ids {
		require.NoError(t, r.nodes.Kill(id))
	}
	// A kill in this process still syncs, so the files that record the tail as synced go with it.
	dir := filepath.Join(r.cluster.DataDirs()[0], topic+"-0")
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, file := range files {
		if path := filepath.Join(dir, file.Name()); filepath.Ext(path) == ".log" {
			require.NoError(t, os.Truncate(path, int64(kept)))
		} else if file.Name() != "partition.metadata" {
			require.NoError(t, os.Remove(path))
		}
	}

	// The others leave the ISR as they return, which makes the first broker the last leader.
	require.NoError(t, r.nodes.Restart(t.Context(), ids[1:]...))
	require.NoError(t, r.nodes.Restart(t.Context(), ids[0]))

	r = r.at(ids[0])
	r.awaitISR(3)
	r.awaitIdenticalLogs(0, "synced", "cached")
}

func TestFollowerWhoseLogIsGoneOrTooOldRefillsItself(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 1, nil)
	r.produce(0, "a")
	for _, wipe := range []bool{true, false} {
		follower := r.followers()[0]
		require.NoError(t, r.nodes.Kill(follower))
		if wipe {
			dir := filepath.Join(r.cluster.DataDirs()[slices.Index(r.nodes.IDs(), follower)], topic+"-0")
			require.DirExists(t, dir)
			require.NoError(t, os.RemoveAll(dir))
		}
		r.produce(0, "deleted")
		start := r.produce(0, "half", "kept") + 1
		r.code(nil, r.deleteRecords(start).ErrorCode)

		require.NoError(t, r.nodes.Restart(t.Context(), follower))
		r.awaitISR(3)
		back := r.at(follower)
		r.until("it has the leader's start", func() bool { return back.fetch(start).LogStartOffset == start })
		require.Equal(t, []string{"half", "kept"}, r.values(back.fetch(start)))
	}
}

func TestThrottleHoldsBackOnlyAReplicaOutOfSync(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"leader", "follower"} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			r := startReplicaRig(t, 3, 1, settings{side + ".replication.throttled.replicas": "*"}, brokertest.Setting("replica.fetch.max.bytes", "1"))
			r.configure(kmsg.ConfigResourceTypeBroker, "", settings{side + ".replication.throttled.rate": "1"})
			late := r.followers()[0]
			require.NoError(t, r.nodes.Stop(late))
			for range 20 {
				r.produce(0, strings.Repeat("x", 1000))
			}
			require.NoError(t, r.nodes.Restart(t.Context(), late))
			for range 20 {
				r.produce(0, "meanwhile")
			}
			require.Len(t, r.state().ISR, 2)

			r.configure(kmsg.ConfigResourceTypeBroker, "", settings{side + ".replication.throttled.rate": "1000000000"})
			r.awaitISR(3)
		})
	}
}
