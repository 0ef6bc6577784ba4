package bench

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// server is one of the contenders: one process, or one for each broker.
type server struct {
	name      string
	addrs     []string
	processes []*rig.Process
	// dir holds the data of the first process.
	dir string
	// secureAddr, if set, is where the load connects, and trust how.
	secureAddr string
	trust      *tls.Config
}

// shippedJVM holds the flags of Kafka's own start script.
var shippedJVM = []string{
	"-Xms1G", "-Xmx1G", "-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20",
	"-XX:InitiatingHeapOccupancyPercent=35", "-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxInlineLevel=15",
	// This one is not shipped. It keeps the compiler's threads, so that their time can be told apart.
	"-XX:-UseDynamicNumberOfCompilerThreads",
}

// brokerOptions has a deleted topic's files go at once, so that one turn's
// dirty pages are not written out during the next.
func brokerOptions(nodes int) rig.Options {
	return rig.Options{Nodes: nodes, JVMFlags: shippedJVM, Settings: map[string]string{"log.segment.delete.delay.ms": "0"}}
}

// unsyncedOptions gives Klamm the durability of Kafka, which acknowledges without a sync.
func unsyncedOptions(nodes int) rig.Options {
	options := brokerOptions(nodes)
	options.Settings["klamm.sync.acks"] = "false"
	return options
}

func fromCluster(name string, cluster *rig.Cluster) *server {
	s := &server{name: name, addrs: cluster.Addrs(), dir: cluster.Nodes[0].Dir}
	for _, node := range cluster.Nodes {
		s.processes = append(s.processes, node.Process)
	}
	return s
}

// start returns the named contender, which does not sync. With durable set, kfake
// syncs every write; the others take that from the topic.
func start(t *testing.T, name string, nodes int, durable bool) *server {
	switch name {
	case klamm, before:
		options := unsyncedOptions(nodes)
		options.Binary = binaryOf(name)
		return fromCluster(name, rig.StartKlamm(t, options))
	case kafka:
		return fromCluster(name, rig.StartKafka(t, brokerOptions(nodes)))
	}
	binary, address, dir := filepath.Join(t.TempDir(), name), rig.FreeAddress(t), t.TempDir()
	rig.Run(t, exec.Command("go", "build", "-o", binary, "./"+name))
	cmd := exec.Command(binary, address, dir)
	if name == kfake {
		_, port, _ := net.SplitHostPort(address)
		cmd = exec.Command(binary, "-port", port, "-dir", dir, fmt.Sprint("-sync=", durable))
	}
	process := rig.Start(t, name, cmd)
	process.Await(name+" to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return &server{name: name, addrs: []string{address}, processes: []*rig.Process{process}, dir: dir}
}

func (s *server) resident() (now, peak float64) {
	nowBytes, peakBytes := s.processes[0].ResidentBytes()
	return float64(nowBytes) / 1e6, float64(peakBytes) / 1e6
}

const namePrefix = "bench-"

var names atomic.Int64

func newName() string { return fmt.Sprint(namePrefix, names.Add(1)) }

// createTopic returns a topic that lasts as long as the test, with a replica on
// every broker. Partition i is led by broker i, counting round.
func (s *server) createTopic(t *testing.T, partitions int, settings ...kmsg.CreateTopicsRequestTopicConfig) string {
	return s.createReplicated(t, partitions, len(s.addrs), settings...)
}

func (s *server) createReplicated(t *testing.T, partitions, replicas int, settings ...kmsg.CreateTopicsRequestTopicConfig) string {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor, topic.Configs = newName(), int32(partitions), 1, settings
	if brokers := len(s.addrs); brokers > 1 {
		topic.NumPartitions, topic.ReplicationFactor = -1, -1
		for partition := range partitions {
			assignment := kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition)}
			for i := range replicas {
				assignment.Replicas = append(assignment.Replicas, int32((partition+i)%brokers+1))
			}
			topic.ReplicaAssignment = append(topic.ReplicaAssignment, assignment)
		}
	}
	conn := wiretest.Dial(t, s.addrs[0])
	created := wiretest.Ask[*kmsg.CreateTopicsResponse](t, conn, 5, &kmsg.CreateTopicsRequest{TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{topic}})
	for _, result := range created.Topics {
		require.NoError(t, kerr.ErrorForCode(result.ErrorCode))
	}
	t.Cleanup(func() {
		wiretest.Ask[*kmsg.DeleteTopicsResponse](t, conn, 5, &kmsg.DeleteTopicsRequest{TimeoutMillis: 60_000, TopicNames: []string{topic.Topic}})
	})

	for i, address := range s.addrs[:min(partitions, len(s.addrs))] {
		conn := wiretest.Dial(t, address)
		s.processes[i].Await("a leader", func() bool {
			reply := wiretest.Ask[*kmsg.FetchResponse](t, conn, fetchVersion, fetchRequest(topic.Topic, i, 0, 1, 0))
			return reply.Topics[0].Partitions[0].ErrorCode == 0
		})
	}
	return topic.Topic
}

// awaitNoWriteBack leaves the disk with nothing to do for this server: the files
// of its deleted topics are gone, and every other dirty page is written.
func (s *server) awaitNoWriteBack(t *testing.T) {
	s.processes[0].AwaitIn(t, "the files of deleted topics to go", func() bool {
		entries, err := os.ReadDir(s.dir)
		require.NoError(t, err)
		return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), namePrefix) })
	})
	s.syncDisk(t)
}

// syncDisk writes back every dirty page of the file system that holds the server's data.
func (s *server) syncDisk(t *testing.T) {
	dir, err := os.Open(s.dir)
	require.NoError(t, err)
	defer dir.Close()
	require.NoError(t, unix.Syncfs(int(dir.Fd())))
}
