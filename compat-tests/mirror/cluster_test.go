package mirror

import (
	"context"
	"encoding/json"
	"maps"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/mirroradmin"
)

// smallKafka adds settings that make a Kafka cheap to start, and quick to compact.
func smallKafka(options rig.Options) rig.Options {
	settings := map[string]string{
		"offsets.topic.num.partitions": "3", "transaction.state.log.num.partitions": "3",
		"log.cleaner.dedupe.buffer.size": "4000000", "log.cleaner.backoff.ms": "500", "log.initial.task.delay.ms": "0",
		"num.network.threads": "1", "num.io.threads": "2", "auto.leader.rebalance.enable": "false",
	}
	maps.Copy(settings, options.Settings)
	options.Settings = settings
	return options
}

// side is the test's access to the source or to the copy.
type side struct {
	*rig.Cluster
	t      *testing.T
	client *kgo.Client
	admin  *kadm.Client
}

func sideOf(t *testing.T, cluster *rig.Cluster) side {
	client := rig.Client(t, cluster.Addrs())
	return side{cluster, t, client, kadm.NewClient(client)}
}

// await differs from a process's in that it outlasts the kill of any node.
func await(t *testing.T, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !ready(); time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited %v for %s", rig.Patience, what)
	}
}

func (s side) create(topic string, partitions int32, settings map[string]*string) {
	s.t.Helper()
	_, err := s.admin.CreateTopic(s.t.Context(), partitions, int16(len(s.Nodes)), settings, topic)
	require.NoError(s.t, err)
	s.ends(topic)
}

func (s side) produce(records ...*kgo.Record) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	defer cancel()
	require.NoError(s.t, s.client.ProduceSync(ctx, records...).FirstErr())
}

// ends returns the high watermarks of some topics, once each partition has a leader.
func (s side) ends(topics ...string) (ends kadm.Offsets) {
	s.t.Helper()
	await(s.t, "the ends of the logs", func() bool {
		listed, err := s.admin.ListEndOffsets(s.t.Context(), topics...)
		ends = listed.Offsets()
		return err == nil && listed.Error() == nil && len(listed) == len(topics)
	})
	return ends
}

// committed returns a group's offset for each partition of a topic.
func (s side) committed(group, topic string) map[int32]int64 {
	offsets := map[int32]int64{}
	fetched, _ := s.admin.FetchOffsets(s.t.Context(), group)
	for partition, offset := range fetched[topic] {
		offsets[partition] = offset.At
	}
	return offsets
}

func (s side) hasConsumed(group string, topics ...string) bool {
	for topic, ends := range s.ends(topics...) {
		committed := s.committed(group, topic)
		for partition, end := range ends {
			if committed[partition] != end.At {
				return false
			}
		}
	}
	return true
}

func (s side) awaitInSync() {
	s.t.Helper()
	await(s.t, "every replica to be in sync", func() bool {
		described, err := s.admin.Metadata(s.t.Context())
		inSync := err == nil && len(described.Brokers) == len(s.Nodes)
		described.Topics.EachPartition(func(p kadm.PartitionDetail) { inSync = inSync && len(p.ISR) == len(p.Replicas) })
		return inSync
	})
}

// partition returns the state of a partition, once it has a leader.
func (s side) partition(topic string, index int32) (state kadm.PartitionDetail) {
	s.t.Helper()
	await(s.t, "a leader of "+topic, func() bool {
		described, err := s.admin.Metadata(s.t.Context(), topic)
		state = described.Topics[topic].Partitions[index]
		return err == nil && state.Leader > 0
	})
	return state
}

func (s side) leader(topic string, index int32) *rig.Node {
	return s.Nodes[s.partition(topic, index).Leader-1]
}

// moveLeader has another replica lead a topic's first partition, by a preferred election.
func (s side) moveLeader(topic string) {
	s.t.Helper()
	s.awaitInSync()
	state := s.partition(topic, 0)
	replicas := append(slices.DeleteFunc(slices.Clone(state.Replicas), func(id int32) bool { return id == state.Leader }), state.Leader)
	_, err := s.admin.AlterPartitionAssignments(s.t.Context(), kadm.AlterPartitionAssignmentsReq{topic: {0: replicas}})
	require.NoError(s.t, err)
	await(s.t, "the leader of "+topic+" to move", func() bool {
		_, err := s.admin.ElectLeaders(s.t.Context(), kadm.ElectPreferredReplica, kadm.TopicsSet{topic: {0: {}}})
		return err == nil && s.partition(topic, 0).Leader == replicas[0]
	})
}

// command is klamm as a client of this side.
func (s side) command(args ...string) *exec.Cmd {
	return exec.Command(rig.Binary(s.t), append(args, "-b", s.Bootstrap())...)
}

// run logs a command that must succeed, and returns all that it printed.
func (s side) run(args ...string) string {
	s.t.Helper()
	output, err := s.command(args...).CombinedOutput()
	s.t.Logf("klamm %v\n%s", args, output)
	require.NoError(s.t, err)
	return string(output)
}

// mirrorName is that of every test's mirror.
const mirrorName = "old"

func (s side) status() (status mirroradmin.Status) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(rig.Run(s.t, s.command("mirror", "status", mirrorName, "--json"))), &status))
	return status
}

// awaitCopied waits until this side has what the source has now, and fails if a topic stops.
func (s side) awaitCopied(source side, topics ...string) {
	s.t.Helper()
	wanted := source.ends(topics...)
	await(s.t, "the mirror to catch up", func() bool {
		missing := len(wanted.Sorted())
		for _, topic := range s.status().Topics {
			require.NotEqual(s.t, mirroradmin.Stopped, topic.State, "%s: %s", topic.Name, topic.Trouble)
			for _, p := range topic.Partitions {
				if end, ok := wanted.Lookup(topic.Name, p.Partition); ok && p.Copied != nil && *p.Copied >= end.At {
					missing--
				}
			}
		}
		return missing == 0
	})
}
