package applications

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	// logger and logWarnings give a JVM a log that holds what explains a failure.
	logger      = "org.slf4j:slf4j-simple:1.7.36"
	logWarnings = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
	// connectVersion is the release of Connect and of MirrorMaker, whose
	// connectors run only on the runtime of their own release.
	connectVersion = "4.3.1"
)

// programs returns a class path with this directory's Java programs.
func programs(t *testing.T) string {
	t.Helper()
	return rig.CompileJava(t, rig.Maven(t, logger, "org.apache.kafka:kafka-streams:"+rig.KafkaVersion), "Shop.java", "Members.java")
}

func writeProperties(t *testing.T, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "application.properties")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}

// topics is the test's own access to a cluster, through franz-go.
type topics struct {
	*kadm.Client
	t       *testing.T
	cluster *rig.Cluster
	client  *kgo.Client
}

func topicsOf(t *testing.T, cluster *rig.Cluster) topics {
	client := rig.Client(t, cluster.Addrs())
	return topics{Client: kadm.NewClient(client), t: t, cluster: cluster, client: client}
}

// create makes topics with a replica on every node.
func (c topics) create(partitions int32, names ...string) {
	c.t.Helper()
	for _, name := range names {
		_, err := c.CreateTopic(c.t.Context(), partitions, int16(len(c.cluster.Nodes)), nil, name)
		require.NoError(c.t, err)
	}
}

func (c topics) produce(records ...*kgo.Record) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.Patience)
	defer cancel()
	require.NoError(c.t, c.client.ProduceSync(ctx, records...).FirstErr())
}

// produceValues writes records that are their own keys, so that they spread over the partitions.
func (c topics) produceValues(topic string, values []string) {
	c.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(value), Value: []byte(value)})
	}
	c.produce(records...)
}

// written returns the sum of a topic's end offsets, or 0 while a leader is missing.
func (c topics) written(topic string) (sum int64) {
	ends, err := c.ListEndOffsets(c.t.Context(), topic)
	if err != nil || ends.Error() != nil {
		return 0
	}
	ends.Each(func(end kadm.ListedOffset) { sum += end.Offset })
	return sum
}

// caughtUp reports whether a group has committed the end of every partition of the topics.
func (c topics) caughtUp(group string, names ...string) bool {
	ends, err := c.ListEndOffsets(c.t.Context(), names...)
	if err != nil || ends.Error() != nil {
		return false
	}
	committed, err := c.FetchOffsets(c.t.Context(), group)
	all := err == nil
	ends.Each(func(end kadm.ListedOffset) {
		offset, _ := committed.Lookup(end.Topic, end.Partition)
		all = all && offset.At == end.Offset
	})
	return all
}

// read returns a topic's records up to its present end. With read_committed it
// waits for the transactions that are open there.
func (c topics) read(topic string, isolation kgo.IsolationLevel) []*kgo.Record {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.Patience)
	defer cancel()
	ends, err := c.ListEndOffsets(ctx, topic)
	require.NoError(c.t, err)
	require.NoError(c.t, ends.Error())
	unread := map[int32]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[end.Partition] = end.Offset
		}
	})

	consumer := rig.Client(c.t, c.cluster.Addrs(), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords())
	defer consumer.Close()
	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		require.NoError(c.t, fetches.Err(), "reading %s up to %v", topic, unread)
		fetches.EachRecord(func(record *kgo.Record) {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= unread[record.Partition] {
				delete(unread, record.Partition)
			}
		})
	}
	return records
}

// coordinator returns the node that coordinates a group.
func (c topics) coordinator(group string) *rig.Node {
	c.t.Helper()
	found := c.FindGroupCoordinators(c.t.Context(), group)[group]
	require.NoError(c.t, found.Err)
	return c.cluster.Nodes[found.NodeID-1]
}

// numbered returns count values that sort in their order, from the number first on.
func numbered(prefix string, first, count int) []string {
	var values []string
	for i := range count {
		values = append(values, fmt.Sprintf("%s-%05d", prefix, first+i))
	}
	return values
}

func sortedValues(records []*kgo.Record) []string {
	var values []string
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	slices.Sort(values)
	return values
}
