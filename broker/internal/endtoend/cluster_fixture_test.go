package endtoend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testhook"
)

// process is a node with a broker.Start of its own, which knows the others only by its settings.
type process struct {
	*broker.Broker
	t                *testing.T
	id               int32
	addr, controller string
	dir, http        string
	settings         map[string]string
	log              *logBook
	// failure is what a run is expected to end with, if anything.
	failure error
}

// newProcess returns a node with the given roles, listing no voter yet.
func newProcess(t *testing.T, id int32, roles string) *process {
	p := &process{t: t, id: id, addr: freeAddress(t), controller: freeAddress(t), dir: t.TempDir(), log: new(logBook)}
	var listeners []string
	if strings.Contains(roles, "broker") {
		listeners = append(listeners, "PLAINTEXT://"+p.addr)
	}
	if strings.Contains(roles, "controller") {
		listeners = append(listeners, "CONTROLLER://"+p.controller)
	}
	p.settings = map[string]string{
		"node.id":                      strconv.Itoa(int(id)),
		"process.roles":                roles,
		"listeners":                    strings.Join(listeners, ","),
		"controller.listener.names":    "CONTROLLER",
		"broker.heartbeat.interval.ms": "100",
		"offsets.topic.num.partitions": "3",
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the log of node %d:\n%s", id, p.log)
		}
	})
	return p
}

// newQuorum returns count nodes that list each other as voters, with ids from 1.
func newQuorum(t *testing.T, count int32, roles string) []*process {
	var voters []*process
	for id := range count {
		voters = append(voters, newProcess(t, id+1, roles))
	}
	for _, p := range voters {
		p.list(voters...)
	}
	return voters
}

func (p *process) list(voters ...*process) *process {
	var entries []string
	for _, voter := range voters {
		entries = append(entries, fmt.Sprintf("%d@%s", voter.id, voter.controller))
	}
	p.settings["controller.quorum.voters"] = strings.Join(entries, ",")
	return p
}

// launch begins a start, and returns the wait for its outcome.
func (p *process) launch() (wait func() error) {
	config := broker.Config{DataDir: p.dir, Settings: maps.Clone(p.settings), Log: p.log, HTTP: p.http}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	done := make(chan struct{})
	var running *broker.Broker
	var err error
	go func() {
		defer close(done)
		running, err = broker.Start(ctx, config)
	}()
	p.t.Cleanup(func() {
		cancel()
		if <-done; err == nil {
			// Killing spares the last nodes their wait for a controller to hand over to.
			_ = testhook.Of(running).Kill(p.id)
			if err := running.Close(); !errors.Is(err, p.failure) {
				assert.NoError(p.t, err)
			}
		}
	})
	return func() error {
		<-done
		p.Broker = running
		return err
	}
}

func (p *process) kill() { require.NoError(p.t, testhook.Of(p.Broker).Kill(p.id)) }

func start(t *testing.T, processes ...*process) {
	t.Helper()
	var waits []func() error
	for _, p := range processes {
		waits = append(waits, p.launch())
	}
	for _, wait := range waits {
		require.NoError(t, wait())
	}
}

var portsGiven sync.Map

// freeAddress picks below the ephemeral range, where no other test's port 0 can land.
func freeAddress(t *testing.T) string {
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 10_000+rand.IntN(19_000))
		if _, given := portsGiven.LoadOrStore(address, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

func metadataOf(t require.TestingT, addr string) *kmsg.MetadataResponse {
	return ask[*kmsg.MetadataResponse](t, addr, kmsg.NewPtrMetadataRequest())
}

func brokersOf(t require.TestingT, addr string) (ids []int32) {
	for _, broker := range metadataOf(t, addr).Brokers {
		ids = append(ids, broker.NodeID)
	}
	return slices.Sorted(slices.Values(ids))
}

func partitionsOf(t require.TestingT, addr, topic string) []kmsg.MetadataResponseTopicPartition {
	for _, found := range metadataOf(t, addr).Topics {
		if *found.Topic == topic {
			return found.Partitions
		}
	}
	require.Failf(t, "no such topic", "%s does not know %q", addr, topic)
	return nil
}

func leadersOf(t require.TestingT, addr, topic string) (ids []int32) {
	for _, partition := range partitionsOf(t, addr, topic) {
		ids = append(ids, partition.Leader)
	}
	return ids
}

func awaitBrokers(t *testing.T, addr string, ids ...int32) {
	t.Helper()
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, ids, brokersOf(t, addr)) })
}

func awaitInSync(t *testing.T, addr, topic string, replicas int) {
	t.Helper()
	eventually(t, func(t *assert.CollectT) {
		for _, partition := range partitionsOf(t, addr, topic) {
			assert.Len(t, partition.ISR, replicas)
		}
	})
}

func tryCreateTopic(t require.TestingT, addr, name string, partitions int32, replicas int16) kmsg.CreateTopicsResponseTopic {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = name, partitions, replicas
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	return ask[*kmsg.CreateTopicsResponse](t, addr, request).Topics[0]
}

func createTopic(t *testing.T, addr, name string, partitions int32, replicas int16) {
	t.Helper()
	result := tryCreateTopic(t, addr, name, partitions, replicas)
	require.Zero(t, result.ErrorCode, "%+v", result.ErrorMessage)
}

func quorumOf(t require.TestingT, addr string) kmsg.DescribeQuorumResponseTopicPartition {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response := ask[*kmsg.DescribeQuorumResponse](t, addr, request)
	require.Zero(t, response.ErrorCode)
	return response.Topics[0].Partitions[0]
}

func idsOf(states []kmsg.DescribeQuorumResponseTopicPartitionReplicaState) (ids []int32) {
	for _, state := range states {
		ids = append(ids, state.ReplicaID)
	}
	return ids
}

func newClient(t *testing.T, addrs []string, options ...kgo.Opt) *kgo.Client {
	return connect(t, addrs, append(options,
		kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))...)
}

// produce writes count values that start with prefix, and returns them once they are acknowledged.
func produce(t *testing.T, addrs []string, topic, prefix string, count int) (values []string) {
	t.Helper()
	var records []*kgo.Record
	for i := range count {
		values = append(values, prefix+strconv.Itoa(i))
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(values[i])})
	}
	client := newClient(t, addrs)
	defer client.Close()
	require.NoError(t, client.ProduceSync(bounded(t), records...).FirstErr())
	return values
}

func requireValues(t *testing.T, addrs []string, topic string, want []string) {
	t.Helper()
	client, ctx := newClient(t, addrs, kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond)), bounded(t)
	defer client.Close()
	var got []string
	for len(got) < len(want) && ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(record *kgo.Record) { got = append(got, string(record.Value)) })
	}
	require.ElementsMatch(t, want, got)
}
