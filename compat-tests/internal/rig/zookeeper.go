package rig

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartKafkaWithZooKeeper returns a running cluster of the release of Kafka that
// [Options.KafkaVersion] names, which must be older than 4.0, with one ZooKeeper.
func StartKafkaWithZooKeeper(t testing.TB, options Options) *Cluster {
	t.Helper()
	classpath := Maven(t, "org.apache.kafka:kafka_2.13:"+options.KafkaVersion)
	address, dir := FreeAddress(t), t.TempDir()
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	file := filepath.Join(dir, "zoo.cfg")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "dataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\n", dir, host, port), 0o600))
	Start(t, "ZooKeeper", Java(classpath, "org.apache.zookeeper.server.ZooKeeperServerMain", file))

	return newCluster(t, options, false, func(node *Node) {
		node.Command = func(properties string) *exec.Cmd { return Java(classpath, "kafka.Kafka", properties) }
		maps.Copy(node.Settings, map[string]string{
			"broker.id":                                node.Settings["node.id"],
			"zookeeper.connect":                        address,
			"zookeeper.connection.timeout.ms":          fmt.Sprint(Patience.Milliseconds()),
			"group.initial.rebalance.delay.ms":         "0",
			"offsets.topic.replication.factor":         "1",
			"transaction.state.log.replication.factor": "1",
			"transaction.state.log.min.isr":            "1",
		})
		delete(node.Settings, "node.id")
	}).Start()
}
