package endtoend

import (
	"path/filepath"
	"strings"
	"sync"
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

// startOnMemory returns a rig with two partitions, and each broker's disk.
func startOnMemory(t *testing.T, brokers int) (*replicaRig, map[int32]*vfs.Memory) {
	disks := map[int32]*vfs.Memory{1: vfs.NewMemory(), 2: vfs.NewMemory(), 3: vfs.NewMemory()}
	running, err := broker.Start(testhook.WithDisks(t.Context(), func(id int32) vfs.FS { return disks[id] }), broker.Config{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", Brokers: brokers, Settings: settings{"offsets.topic.num.partitions": "1"},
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
func hangOn(t *testing.T, disk *vfs.Memory, operation vfs.Op, parts ...string) (release func()) {
	released := make(chan struct{})
	disk.Intercept(func(op vfs.Op, path string) error {
		for _, part := range parts {
			if op == operation && strings.Contains(path, part) && filepath.Base(path) != "partition.metadata" {
				<-released
			}
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

func TestBrokerServesOtherPartitionsWhileLogsAreRecovered(t *testing.T) {
	t.Parallel()
	r, disks := startOnMemory(t, 1)
	r.produce(0, "a")
	r.produce(1, "a")
	wiretest.Ask[*kmsg.FindCoordinatorResponse](t, r.conn, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
	commit := &kmsg.OffsetCommitRequest{Group: "g", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: 1, Offset: 1}},
	}}}
	r.code(nil, wiretest.Ask[*kmsg.OffsetCommitResponse](t, r.conn, 7, commit).Topics[0].Partitions[0].ErrorCode)
	committed := func() *kmsg.OffsetFetchResponse {
		return wiretest.Ask[*kmsg.OffsetFetchResponse](t, r.conn, 5, &kmsg.OffsetFetchRequest{Group: "g"})
	}

	require.NoError(t, r.nodes.Stop(1))
	release := hangOn(t, disks[1], vfs.OpOpen, topic+"-0", "__consumer_offsets-0")
	require.NoError(t, r.nodes.Restart(t.Context(), 1))
	r = r.at(1)
	require.EqualValues(t, 1, r.produce(1, "b"))
	r.code(kerr.NotLeaderForPartition, r.send(r.produceRequest(-1, 0, batchOf("b"))).ErrorCode)
	r.code(kerr.NotCoordinator, committed().ErrorCode)

	release()
	r.until("the logs are open", func() bool { return r.fetch(0).ErrorCode == 0 && committed().ErrorCode == 0 })
	require.EqualValues(t, 1, r.produce(0, "b"))
	require.EqualValues(t, 1, committed().Topics[0].Partitions[0].Offset)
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
