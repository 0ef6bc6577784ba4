package endtoend

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/internal/vfs"
)

// A test of a full disk is patient, or a busy machine would have its disks count as hung as well.
const quickTimeoutMs, patientTimeoutMs = "500", "60000"

// startOnWatchedDisks returns a rig at the leader.
func startOnWatchedDisks(t *testing.T, brokers int, diskTimeoutMs string) (*replicaRig, map[int32]*vfs.Memory) {
	disks := map[int32]*vfs.Memory{1: vfs.NewMemory(), 2: vfs.NewMemory(), 3: vfs.NewMemory()}
	running, err := broker.Start(testhook.WithDisks(t.Context(), func(id int32) vfs.FS { return disks[id] }), broker.Config{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Brokers: brokers,
		Settings: settings{"klamm.disk.timeout.ms": diskTimeoutMs, "offsets.topic.num.partitions": "1", "replica.lag.time.max.ms": "3600000"},
		Topics:   []broker.Topic{{Name: topic, Partitions: 1, Replicas: int16(brokers)}, {Name: "single", Partitions: int32(brokers), Replicas: 1}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	r := &replicaRig{rig: newRig(t, &brokertest.Cluster{Broker: running})}
	r.conn = r.dial(1)
	r.topicID = r.describe().TopicID
	return r.at(r.state().Leader), disks
}

func (r *replicaRig) page(path string) string {
	response, err := http.Get("http://" + r.cluster.HTTPAddr() + path)
	require.NoError(r, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	return string(body)
}

func TestWritesGoOnWithoutABrokerWhoseDiskHangs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		op     vfs.Op
		leader bool
	}{
		"leader's writes":   {vfs.OpWrite, true},
		"leader's syncs":    {vfs.OpSync, true},
		"follower's writes": {vfs.OpWrite, false},
		"follower's syncs":  {vfs.OpSync, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, disks := startOnWatchedDisks(t, 3, quickTimeoutMs)
			r.produce(0, "a")
			hung, other := r.followers()[0], r.followers()[1]
			if c.leader {
				hung = r.state().Leader
			}
			_, thaw := hangOn(t, disks[hung], c.op, "")
			request := r.produceRequest(-1, 0, batchOf("b"))
			response, err := r.conn.Request(request)
			if !c.leader {
				require.NoError(t, err)
				r.code(nil, response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
			} else if err == nil { // otherwise the stuck client has been disconnected
				r.code(kerr.NotLeaderForPartition, response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
			}

			r = r.at(other)
			r.until("it has left the ISR", func() bool { return !slices.Contains(r.state().ISR, hung) })
			r = r.at(r.state().Leader)
			r.until("the leader takes writes", func() bool { return r.send(r.produceRequest(-1, 0, batchOf("c"))).ErrorCode == 0 })
			// Its answer shows that the hung broker still applies metadata.
			var described *kmsg.MetadataResponse
			r.until("it knows of a new topic", func() bool {
				_, _ = r.dial(other).Request(&kmsg.CreateTopicsRequest{Version: 4, TimeoutMillis: 1000, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "new", NumPartitions: 3, ReplicationFactor: 3}}})
				response, err := r.dial(hung).Request(&kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: new("single")}, {Topic: new("new")}}})
				described, _ = response.(*kmsg.MetadataResponse)
				return err == nil && len(described.Topics) == 2 && described.Topics[0].ErrorCode == 0 && described.Topics[1].ErrorCode == 0
			})
			for _, partition := range slices.Concat(described.Topics[0].Partitions, described.Topics[1].Partitions) {
				require.GreaterOrEqual(t, partition.Leader, int32(1), "an only replica keeps its partition")
			}
			require.Contains(t, r.page("/api/v1/doctor"), "disk-hung")
			require.Contains(t, r.page("/metrics"), "log_dir_online")
			r.until("it describes its directories", func() bool {
				response, err := r.dial(hung).Request(&kmsg.DescribeLogDirsRequest{Version: 2})
				return err == nil && response.(*kmsg.DescribeLogDirsResponse).Dirs[0].ErrorCode == kerr.KafkaStorageError.Code
			})
			require.NotContains(t, r.state().ISR, hung)

			thaw()
			r.awaitISR(3)
			require.NotContains(t, r.page("/api/v1/doctor"), "disk-hung")
		})
	}
}

func TestStopDoesNotWaitForAHungDisk(t *testing.T) {
	t.Parallel()
	r, disks := startOnWatchedDisks(t, 1, quickTimeoutMs)
	r.produce(0, "a")
	reached, thaw := hangOn(t, disks[1], vfs.OpWrite, "")
	require.NoError(t, r.conn.Send(r.produceRequest(-1, 0, batchOf("b"))))
	<-reached
	require.ErrorContains(t, r.nodes.Stop(1), "hangs")

	thaw()
	r.until("the stop has ended, and unlocked the directory", func() bool { return r.nodes.Restart(t.Context(), 1) == nil })
	r = r.at(1)
	require.Equal(t, "a", r.values(r.fetch(0))[0])
}

func TestFullDiskRefusesProducersAndServesGroups(t *testing.T) {
	t.Parallel()
	r, disks := startOnWatchedDisks(t, 1, patientTimeoutMs)
	r.produce(0, "a")
	r.fill(disks, 1)
	r.code(kerr.KafkaStorageError, r.send(r.produceRequest(-1, 0, batchOf("b"))).ErrorCode)

	r.commitAsNewGroup()
	r.code(kerr.KafkaStorageError, r.send(r.produceRequest(-1, 0, batchOf("b"))).ErrorCode)
	require.Contains(t, r.page("/api/v1/doctor"), "producers are refused")

	disks[1].SetFree(1 << 30)
	r.produce(0, "c")
	require.Equal(t, []string{"a", "c"}, r.values(r.fetch(0)))
}

// fill takes all the room on a broker's disk, once it has its reserve.
func (r *replicaRig) fill(disks map[int32]*vfs.Memory, id int32) {
	r.until("there is a reserve", func() bool {
		info, _ := disks[id].Stat(r.cluster.DataDirs()[id-1] + "/klamm-reserve")
		return info.Size >= 4<<20
	})
	require.NoError(r, vfs.WriteFile(disks[id], "/other", make([]byte, 40<<20)))
	disks[id].SetFree(0)
}

func (r *replicaRig) commitAsNewGroup() {
	commit := &kmsg.OffsetCommitRequest{Group: "g", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}},
	}}}
	r.until("a new group commits", func() bool {
		found := wiretest.Ask[*kmsg.FindCoordinatorResponse](r, r.conn, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
		return found.ErrorCode == 0 && wiretest.Ask[*kmsg.OffsetCommitResponse](r, r.dial(found.NodeID), 7, commit).Topics[0].Partitions[0].ErrorCode == 0
	})
}

func TestWritesGoOnWithoutABrokerWhoseDiskIsFull(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"leader", "follower"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			r, disks := startOnWatchedDisks(t, 3, patientTimeoutMs)
			r.produce(0, "a")
			full, other := r.followers()[0], r.followers()[1]
			if role == "leader" {
				full = r.state().Leader
			}
			r.fill(disks, full)
			r.until("a write commits", func() bool {
				r = r.at(r.at(other).state().Leader)
				return r.send(r.produceRequest(-1, 0, batchOf("b"))).ErrorCode == 0
			})
			// The leader commits on the controller's answer, which may come before its metadata.
			r.awaitISR(2)
			require.NotContains(t, r.state().ISR, full)

			// The full replica has to learn of the deletion, or that would not be answered.
			deleted := wiretest.Ask[*kmsg.DeleteRecordsResponse](t, r.conn, 2, &kmsg.DeleteRecordsRequest{TimeoutMillis: 30_000, Topics: []kmsg.DeleteRecordsRequestTopic{{
				Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}},
			}}})
			r.code(nil, deleted.Topics[0].Partitions[0].ErrorCode)

			disks[full].SetFree(1 << 30)
			r.awaitISR(3)
			require.Equal(t, []string{"b"}, r.values(r.fetch(1)))
		})
	}
}

func TestGroupsAndConsumersGoOnWhenEveryDiskIsFull(t *testing.T) {
	t.Parallel()
	r, disks := startOnWatchedDisks(t, 3, patientTimeoutMs)
	r.produce(0, "a")
	for id := range disks {
		r.fill(disks, id)
	}
	r.until("every broker has found its disk full", func() bool {
		r = r.at(r.state().Leader)
		require.NotZero(t, r.send(r.produceRequest(-1, 0, batchOf("b"))).ErrorCode)
		r.commitAsNewGroup()
		return strings.Count(r.page("/api/v1/doctor"), "producers are refused") >= len(disks)
	})
	r.until("a consumer reads", func() bool {
		r = r.at(r.state().Leader)
		fetched := r.fetch(0)
		return fetched.ErrorCode == 0 && slices.Equal([]string{"a"}, r.values(fetched))
	})
}
