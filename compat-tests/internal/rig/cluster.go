package rig

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// Options describe a cluster of either kind. Every node is a broker and a
// controller, with a plaintext listener named PLAINTEXT.
type Options struct {
	// Nodes is the number of processes; 0 means 1.
	Nodes int
	// Listeners maps the names of further listeners to their security protocols.
	Listeners map[string]string
	// Settings go into every node's server.properties, over the rig's own.
	Settings map[string]string
	// Prepare may change a node before its first start.
	Prepare func(*Node)
	// Args follow `klamm serve FILE`, or Kafka's `StorageTool format`.
	Args []string
	// Binary is the path of a klamm command to run in place of the checkout's.
	Binary string
	// JVMFlags replace the flags that make Kafka start cheaply.
	JVMFlags []string
	// KafkaVersion names a release of Kafka other than [KafkaVersion].
	KafkaVersion string
}

// Cluster is one or more broker processes.
type Cluster struct {
	Nodes []*Node
}

// Node is one broker. Its Process is that of the latest start.
type Node struct {
	*Process
	ID int32
	// Addr is the address of the PLAINTEXT listener; Listeners has all, by name.
	Addr      string
	Listeners map[string]string
	// Dir is the data directory.
	Dir string
	// Settings are written to the node's server.properties at each start.
	Settings map[string]string
	// Command returns what starts the node from its server.properties.
	Command func(properties string) *exec.Cmd

	t testing.TB
}

// StartKlamm returns a running cluster of Klamm.
func StartKlamm(t testing.TB, options Options) *Cluster {
	t.Helper()
	return NewKlamm(t, options).Start()
}

// NewKlamm returns a cluster of Klamm whose nodes have not been started.
func NewKlamm(t testing.TB, options Options) *Cluster {
	t.Helper()
	path := options.Binary
	if path == "" {
		path = Binary(t)
	}
	return newCluster(t, options, options.Nodes > 1, func(node *Node) {
		node.Command = func(properties string) *exec.Cmd {
			return exec.Command(path, append([]string{"serve", properties, "--http", "off"}, options.Args...)...)
		}
	})
}

// StartKafka returns a running cluster of Apache Kafka.
func StartKafka(t testing.TB, options Options) *Cluster {
	t.Helper()
	return NewKafka(t, options).Start()
}

// NewKafka returns a formatted cluster of Apache Kafka, not yet started. It has
// Kafka's defaults, but for Klamm's rebalance delay and replicas of internal topics.
func NewKafka(t testing.TB, options Options) *Cluster {
	t.Helper()
	classpath := KafkaClasspath(t)
	if version := options.KafkaVersion; version != "" && version != KafkaVersion {
		classpath = Maven(t, "org.apache.kafka:kafka_2.13:"+version)
	}
	flags := options.JVMFlags
	if flags == nil {
		flags = quickJVM
	}
	replicas := min(max(options.Nodes, 1), 3)
	cluster := newCluster(t, options, true, func(node *Node) {
		node.Command = func(properties string) *exec.Cmd { return java(flags, classpath, "kafka.Kafka", properties) }
		maps.Copy(node.Settings, map[string]string{
			"group.initial.rebalance.delay.ms":                 "0",
			"offsets.topic.replication.factor":                 strconv.Itoa(replicas),
			"transaction.state.log.replication.factor":         strconv.Itoa(replicas),
			"transaction.state.log.min.isr":                    strconv.Itoa(min(replicas, 2)),
			"share.coordinator.state.topic.replication.factor": strconv.Itoa(replicas),
			"share.coordinator.state.topic.min.isr":            strconv.Itoa(min(replicas, 2)),
		})
	})
	for _, node := range cluster.Nodes {
		format := []string{"kafka.tools.StorageTool", "format", "--cluster-id", "S2xhbW0ncy1yZWZlcmVuYw", "--config", node.writeProperties()}
		Run(t, Java(classpath, append(format, options.Args...)...))
	}
	return cluster
}

// newCluster lays out the nodes. With quorum set they get a controller
// listener, which a lone Klamm does without.
func newCluster(t testing.TB, options Options, quorum bool, kind func(*Node)) *Cluster {
	protocols := map[string]string{"PLAINTEXT": "PLAINTEXT"}
	if quorum {
		protocols["CONTROLLER"] = "PLAINTEXT"
	}
	maps.Copy(protocols, options.Listeners)

	cluster := &Cluster{}
	var voters []string
	for i := range max(options.Nodes, 1) {
		node := &Node{t: t, ID: int32(i + 1), Dir: filepath.Join(t.TempDir(), "data"), Listeners: map[string]string{}}
		var listeners, mapped []string
		for _, name := range slices.Sorted(maps.Keys(protocols)) {
			node.Listeners[name] = FreeAddress(t)
			listeners = append(listeners, name+"://"+node.Listeners[name])
			mapped = append(mapped, name+":"+protocols[name])
		}
		node.Addr = node.Listeners["PLAINTEXT"]
		node.Settings = map[string]string{
			"node.id":                        strconv.Itoa(i + 1),
			"log.dirs":                       node.Dir,
			"listeners":                      strings.Join(listeners, ","),
			"listener.security.protocol.map": strings.Join(mapped, ","),
			"inter.broker.listener.name":     "PLAINTEXT",
		}
		voters = append(voters, fmt.Sprintf("%d@%s", node.ID, node.Listeners["CONTROLLER"]))
		cluster.Nodes = append(cluster.Nodes, node)
	}
	for _, node := range cluster.Nodes {
		if quorum {
			node.Settings["process.roles"] = "broker,controller"
			node.Settings["controller.listener.names"] = "CONTROLLER"
			node.Settings["controller.quorum.voters"] = strings.Join(voters, ",")
		}
		kind(node)
		maps.Copy(node.Settings, options.Settings)
		if options.Prepare != nil {
			options.Prepare(node)
		}
	}
	return cluster
}

// Start launches every node, and returns once each lists them all.
func (c *Cluster) Start() *Cluster {
	for _, node := range c.Nodes {
		node.Launch()
	}
	for _, node := range c.Nodes {
		node.AwaitBrokers(len(c.Nodes))
	}
	return c
}

// Addrs returns the address of each node's PLAINTEXT listener.
func (c *Cluster) Addrs() []string { return c.ListenerAddrs("PLAINTEXT") }

// ListenerAddrs returns the address of one listener on each node.
func (c *Cluster) ListenerAddrs(name string) []string {
	var addrs []string
	for _, node := range c.Nodes {
		addrs = append(addrs, node.Listeners[name])
	}
	return addrs
}

// Bootstrap returns Addrs as a client's bootstrap.servers.
func (c *Cluster) Bootstrap() string { return strings.Join(c.Addrs(), ",") }

// Launch starts the node's process, for the first time or again, and does not wait.
func (n *Node) Launch() {
	n.t.Helper()
	n.Process = Start(n.t, fmt.Sprintf("node %d", n.ID), n.Command(n.writeProperties()))
}

// Start launches the node and waits until it serves.
func (n *Node) Start() {
	n.t.Helper()
	n.Launch()
	n.AwaitBrokers(1)
}

// AwaitBrokers waits until the node lists at least count live brokers.
func (n *Node) AwaitBrokers(count int) {
	n.t.Helper()
	n.Await(fmt.Sprintf("node %d to list %d brokers", n.ID, count), func() bool {
		socket, err := net.DialTimeout("tcp", n.Addr, time.Second)
		if err != nil {
			return false
		}
		defer socket.Close()
		request := kmsg.NewPtrMetadataRequest()
		request.Version, request.Topics = 9, []kmsg.MetadataRequestTopic{}
		response, err := wiretest.New(socket).Request(request)
		return err == nil && len(response.(*kmsg.MetadataResponse).Brokers) >= count
	})
}

func (n *Node) writeProperties() string {
	n.t.Helper()
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(n.Settings)) {
		fmt.Fprintf(&text, "%s=%s\n", key, strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(n.Settings[key]))
	}
	path := filepath.Join(n.t.TempDir(), "server.properties")
	require.NoError(n.t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}
