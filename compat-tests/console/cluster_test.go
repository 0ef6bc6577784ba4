package console

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// cluster is broker processes, numbered from 1, each with an HTTP port.
type cluster struct {
	*rig.Cluster
	t *testing.T
	// addrs are the listeners that need no login, and urls the consoles, in the order of the brokers.
	addrs, urls []string
	// admin may do anything, also under ACLs.
	admin *kadm.Client
}

// secured puts HTTP under SASL and ACLs. The user admin may do anything, and
// visitor nothing until [cluster.allow] says so. A password is the user's name.
var secured = rig.Options{
	Listeners: map[string]string{"SAFE": "SASL_PLAINTEXT"},
	Settings: map[string]string{
		"sasl.enabled.mechanisms":                   "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		"listener.name.safe.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="admin" user_visitor="visitor";`,
		"authorizer.class.name":                     "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":                               "User:admin;User:ANONYMOUS",
	},
}

// startCluster takes the listeners and the settings of all its options, such as [secured].
func startCluster(t *testing.T, nodes int, options ...rig.Options) *cluster {
	t.Helper()
	c := &cluster{t: t}
	all := rig.Options{Nodes: nodes, Listeners: map[string]string{}, Settings: map[string]string{}, Prepare: func(node *rig.Node) {
		address, command := rig.FreeAddress(t), node.Command
		c.urls = append(c.urls, "http://"+address+"/")
		node.Command = func(properties string) *exec.Cmd {
			cmd := command(properties)
			cmd.Args = append(cmd.Args, "--http", address)
			return cmd
		}
	}}
	for _, option := range options {
		maps.Copy(all.Listeners, option.Listeners)
		maps.Copy(all.Settings, option.Settings)
	}
	c.Cluster = rig.StartKlamm(t, all)
	c.addrs = c.Addrs()
	c.admin = kadm.NewClient(rig.Client(t, c.addrs))
	c.admin.SetTimeoutMillis(int32(patience.Milliseconds()))
	return c
}

// allow gives the user visitor rights, and returns once every broker applies them. The cluster's name is kafka-cluster.
func (c *cluster) allow(kind kmsg.ACLResourceType, name string, operations ...kmsg.ACLOperation) {
	c.t.Helper()
	client := rig.Client(c.t, c.addrs)
	request := kmsg.NewPtrCreateACLsRequest()
	for _, operation := range operations {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:visitor", Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	// A broker answers only once it has the ACLs itself, and creating them again changes nothing.
	for _, broker := range client.SeedBrokers() {
		response, err := request.RequestWith(c.t.Context(), broker)
		require.NoError(c.t, err)
		for _, result := range response.Results {
			require.NoError(c.t, kerr.ErrorForCode(result.ErrorCode))
		}
	}
}

// createTopic puts a replica on every broker.
func (c *cluster) createTopic(name string, partitions int32) {
	c.t.Helper()
	_, err := c.admin.CreateTopic(c.t.Context(), partitions, int16(len(c.Nodes)), nil, name)
	require.NoError(c.t, err)
}

// startProducer spreads records evenly over a topic. The nth has the key order-n and the value {"order":n,"total":12}.
// stop waits for the last acknowledgement, and returns how many records were stored.
func (c *cluster) startProducer(topic string, perSecond int) (stop func() int64) {
	client := rig.Client(c.t, c.addrs, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.DefaultProduceTopic(topic))
	var stored atomic.Int64
	sent := 0
	halt := c.pace(perSecond, func(_ context.Context, count int) {
		for range count {
			record := &kgo.Record{Key: fmt.Append(nil, "order-", sent), Value: fmt.Appendf(nil, `{"order":%d,"total":12}`, sent)}
			sent++
			client.Produce(c.t.Context(), record, func(_ *kgo.Record, err error) {
				if err == nil {
					stored.Add(1)
				}
			})
		}
	})
	return func() int64 {
		halt()
		require.NoError(c.t, client.Flush(c.t.Context()))
		return stored.Load()
	}
}

// startConsumer adds a member that reads and commits at a rate. After stop it stays in the group until the client is closed.
func (c *cluster) startConsumer(group, topic string, perSecond int, options ...kgo.Opt) (client *kgo.Client, stop func()) {
	client = rig.Client(c.t, c.addrs, append([]kgo.Opt{
		kgo.ClientID(group), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.FetchMaxPartitionBytes(1000),
	}, options...)...)
	return client, c.pace(perSecond, func(ctx context.Context, count int) {
		_ = client.CommitRecords(ctx, client.PollRecords(ctx, count).Records()...) // the next commit makes up for a failed one
	})
}

// pace shares a rate out among ten calls a second, until stop or the test's end.
func (c *cluster) pace(perSecond int, work func(ctx context.Context, count int)) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		ticks := time.Tick(100 * time.Millisecond)
		for tick := 0; ctx.Err() == nil; tick++ {
			if count := perSecond*(tick+1)/10 - perSecond*tick/10; count > 0 {
				work(ctx, count)
			}
			<-ticks
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.t.Cleanup(stop)
	return stop
}

// awaitPartition returns a partition's state once it meets a condition.
func (c *cluster) awaitPartition(topic string, partition int32, holds func(kadm.PartitionDetail) bool) (state kadm.PartitionDetail) {
	c.t.Helper()
	require.Eventually(c.t, func() bool {
		topics, err := c.admin.ListTopicsWithInternal(c.t.Context())
		found, exists := topics[topic].Partitions[partition]
		state = found
		return err == nil && exists && holds(found)
	}, *patience, 50*time.Millisecond, "waiting for %s-%d", topic, partition)
	return state
}

// leaderOf waits until a partition has a leader.
func (c *cluster) leaderOf(topic string, partition int32) int32 {
	c.t.Helper()
	return c.awaitPartition(topic, partition, func(p kadm.PartitionDetail) bool { return p.Leader > 0 }).Leader
}

// moveLeader hands a partition to another of its replicas, and returns that broker once it leads.
func (c *cluster) moveLeader(topic string, partition int32) int32 {
	c.t.Helper()
	before := c.awaitPartition(topic, partition, func(p kadm.PartitionDetail) bool { return p.Leader > 0 && len(p.ISR) > 1 })
	next := before.ISR[slices.IndexFunc(before.ISR, func(id int32) bool { return id != before.Leader })]
	replicas := append([]int32{next}, slices.DeleteFunc(slices.Clone(before.Replicas), func(id int32) bool { return id == next })...)
	assigned, err := c.admin.AlterPartitionAssignments(c.t.Context(), kadm.AlterPartitionAssignmentsReq{topic: {partition: replicas}})
	require.NoError(c.t, err)
	require.NoError(c.t, assigned.Error())
	elected, err := c.admin.ElectLeaders(c.t.Context(), kadm.ElectPreferredReplica, kadm.TopicsSet{topic: {partition: {}}})
	require.NoError(c.t, err)
	require.NoError(c.t, elected[topic][partition].Err)
	c.awaitPartition(topic, partition, func(p kadm.PartitionDetail) bool { return p.Leader == next })
	return next
}

// killBroker is kill -9.
func (c *cluster) killBroker(id int32) { c.Nodes[id-1].Kill() }

// restartBroker starts a broker that was killed, and waits until it serves.
func (c *cluster) restartBroker(id int32) { c.Nodes[id-1].Start() }

// hangBroker stops a broker's process with its sockets open, until resume or the test's end.
func (c *cluster) hangBroker(id int32) (resume func()) {
	process := c.Nodes[id-1].Process
	process.Signal(syscall.SIGSTOP)
	resume = func() { process.Signal(syscall.SIGCONT) }
	c.t.Cleanup(resume)
	return resume
}
