package endtoend

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/internal/vfs"
)

// startOnMemory returns a rig with two partitions, and each broker's disk.
func startOnMemory(t *testing.T, brokers int) (*replicaRig, map[int32]*vfs.Memory) {
	disks := map[int32]*vfs.Memory{1: vfs.NewMemory(), 2: vfs.NewMemory(), 3: vfs.NewMemory()}
	running, err := broker.Start(testhook.WithDisks(t.Context(), func(id int32) vfs.FS { return disks[id] }), broker.Config{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", Brokers: brokers, Settings: settings{"offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": "1"},
		Topics: []broker.Topic{{Name: topic, Partitions: 2, Replicas: int16(brokers)}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	r := &replicaRig{rig: newRig(t, &brokertest.Cluster{Broker: running})}
	r.conn = r.dial(1)
	r.topicID = r.describe().TopicID
	return r.at(r.state().Leader), disks
}

// hangOn blocks an operation on the paths that hold any of parts, until release or the
// test's end. It spares the file with the topic id, which a start reads to find the log.
func hangOn(t *testing.T, disk *vfs.Memory, operation vfs.Op, parts ...string) (reached <-chan struct{}, release func()) {
	hanging, released := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(hanging) })
	disk.Intercept(func(op vfs.Op, path string) error {
		for _, part := range parts {
			if op == operation && strings.Contains(path, part) && filepath.Base(path) != "partition.metadata" {
				reach()
				<-released
			}
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return hanging, release
}

// restartHanging starts a stopped node in the background, and returns once its recovery hangs on parts.
func (r *replicaRig) restartHanging(id int32, disk *vfs.Memory, parts ...string) (ready <-chan error, release func()) {
	reached, release := hangOn(r.T, disk, vfs.OpOpen, parts...)
	restarted := make(chan error, 1)
	go func() { restarted <- r.nodes.Restart(r.Context(), id) }()
	<-reached
	return restarted, release
}

func TestLoneBrokerAnswersOnlyOnceEveryLogIsRecovered(t *testing.T) {
	t.Parallel()
	r, disks := startOnMemory(t, 1)
	r.produce(0, "a")
	require.NoError(t, r.nodes.Stop(1))
	ready, release := r.restartHanging(1, disks[1], topic+"-0")
	time.AfterFunc(4*time.Second, release) // longer than a broker with peers would wait

	r = r.at(1)
	reply := r.fetch(0)
	r.code(nil, reply.ErrorCode)
	require.Equal(t, []string{"a"}, r.values(reply))
	require.NoError(t, <-ready)
}

func TestBrokerWithPeersServesOtherPartitionsButIsNotReadyWhileLogsAreRecovered(t *testing.T) {
	t.Parallel()
	r, disks := startOnMemory(t, 3)
	r.produce(0, "a")
	var found *kmsg.FindCoordinatorResponse
	r.until("the group has a coordinator", func() bool {
		found = wiretest.Ask[*kmsg.FindCoordinatorResponse](t, r.conn, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
		return found.ErrorCode == 0
	})
	id := found.NodeID
	r = r.at(id)
	commit := &kmsg.OffsetCommitRequest{Group: "g", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: 1, Offset: 1}},
	}}}
	r.until("the commit is taken", func() bool {
		return wiretest.Ask[*kmsg.OffsetCommitResponse](t, r.conn, 7, commit).Topics[0].Partitions[0].ErrorCode == 0
	})
	committed := func() *kmsg.OffsetFetchResponse {
		return wiretest.Ask[*kmsg.OffsetFetchResponse](t, r.conn, 5, &kmsg.OffsetFetchRequest{Group: "g"})
	}

	require.NoError(t, r.nodes.Stop(id))
	ready, release := r.restartHanging(id, disks[id], topic+"-0", "__consumer_offsets-0")
	r = r.at(id)
	r.until("it follows the other partition", func() bool { return slices.Contains(r.describe().Partitions[1].ISR, id) })
	require.NotContains(t, r.state().ISR, id)
	r.code(kerr.NotCoordinator, committed().ErrorCode)
	require.Empty(t, ready)

	release()
	require.NoError(t, <-ready)
	r.awaitISR(3)
	r.until("the group is loaded", func() bool { return committed().ErrorCode == 0 })
	require.EqualValues(t, 1, committed().Topics[0].Partitions[0].Offset)
}

func TestDeletionIsAnsweredOnceAKillWouldLeaveNoStray(t *testing.T) {
	t.Parallel()
	r, disks := startOnMemory(t, 1)
	r.produce(0, "a")
	dir := filepath.Join(r.cluster.DataDirs()[0], topic+"-0")
	_, err := disks[1].Stat(dir)
	require.NoError(t, err)
	reached, release := hangOn(t, disks[1], vfs.OpRename, topic+"-0")
	go func() {
		<-reached
		time.AfterFunc(100*time.Millisecond, release)
	}()

	deletion := &kmsg.DeleteTopicsRequest{TimeoutMillis: forever, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: r.topicID}}}
	r.code(nil, wiretest.Ask[*kmsg.DeleteTopicsResponse](t, r.conn, 6, deletion).Topics[0].ErrorCode)
	_, err = disks[1].Stat(dir)
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestWritesKeepTheirOrderAroundOneThatWaitsForItsLog(t *testing.T) {
	t.Parallel()
	r, disks := startOnMemory(t, 1)
	addr := r.cluster.Addrs()[0]
	createTopic(t, addr, "again", 1, 1)
	produce(t, r.cluster.Addrs(), "again", "record", 1)
	reached, release := hangOn(t, disks[1], vfs.OpRename, "again-0")
	require.NoError(t, r.dial(1).Send(&kmsg.DeleteTopicsRequest{Version: 4, TimeoutMillis: forever, TopicNames: []string{"again"}}))
	<-reached
	createTopic(t, addr, "again", 1, 1)

	var frames []byte
	var requests []*kmsg.ProduceRequest
	for i, topics := range [][]string{{topic}, {topic, "again"}, {topic}} {
		request := &kmsg.ProduceRequest{Version: 9, Acks: 1, TimeoutMillis: forever}
		for _, name := range topics {
			request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batchOf("a")}}})
		}
		requests = append(requests, request)
		frames = append(frames, kmsg.NewRequestFormatter().AppendRequest(nil, request, int32(i))...)
	}
	r = r.at(1)
	_, err := r.conn.Write(frames)
	require.NoError(t, err)
	for i, request := range requests {
		reply := r.receiveRaw(request, i).(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		release()
		r.code(nil, reply.ErrorCode)
		require.EqualValues(t, i, reply.BaseOffset)
	}
}

func TestLeaderFailsOverWhileADeletionHangs(t *testing.T) {
	t.Parallel()
	r, disks := startOnMemory(t, 3)
	r.produce(0, "a")
	leader, followers := r.state().Leader, r.followers()
	createTopic(t, r.cluster.Addrs()[0], "doomed", 1, 3)
	produce(t, r.cluster.Addrs(), "doomed", "record", 1)
	for _, id := range followers {
		hangOn(t, disks[id], vfs.OpRename, "doomed-0")
	}
	deletion := &kmsg.DeleteTopicsRequest{TimeoutMillis: forever, TopicNames: []string{"doomed"}}
	r.code(nil, wiretest.Ask[*kmsg.DeleteTopicsResponse](t, r.conn, 4, deletion).Topics[0].ErrorCode)

	require.NoError(t, r.nodes.Stop(leader))
	r = r.at(followers[0])
	r.until("a follower leads", func() bool { return r.state().Leader != leader })
	r = r.at(r.state().Leader)
	r.until("it knows that it does", func() bool { return r.fetch(0).ErrorCode == 0 })
	require.EqualValues(t, 1, r.produce(0, "b"))
}
