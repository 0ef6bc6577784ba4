package endtoend

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/kraftlog"
	"github.com/klamm/klamm/protocol"
)

func keyed(key, value []byte) protocol.Batch {
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Key: key, Value: value})
	return builder.Finish()
}

func settingsOf(t *testing.T, client *kgo.Client, topic string) map[string]string {
	described, err := kadm.NewClient(client).DescribeTopicConfigs(bounded(t), topic)
	require.NoError(t, err)
	require.NoError(t, described[0].Err)
	values := map[string]string{}
	for _, setting := range described[0].Configs {
		if setting.Source == kmsg.ConfigSourceDynamicTopicConfig {
			values[setting.Key] = setting.MaybeValue()
		}
	}
	return values
}

func TestImportedBrokerCarriesOnWhereKafkaStopped(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	k.segment("orders-0", 2, batchOf("c"), batchOf("d"))
	k.segment("orders-0", 9, batchOf("e"))
	k.write("log-start-offset-checkpoint", []byte("0\n1\norders 0 3\n"))
	k.log(kraftlog.NewLeader(ordersID), kraftlog.NewLeader(ordersID), kraftlog.Record(15, int32(1), int64(1), int64(5000)))
	k.log(kraftlog.TopicSetting("orders", "retention.ms", "-1"), kraftlog.TopicSetting("orders", "segment.ms", "5"), kraftlog.TopicSetting("orders", "segment.ms", nil))
	k.log(kraftlog.Topic(protocol.ConsumerOffsetsTopic, otherID, 3)...)
	k.segment("__consumer_offsets-0", 0, keyed(
		(&kmsg.OffsetCommitKey{Version: 1, Group: "billing", Topic: "orders"}).AppendTo(nil),
		(&kmsg.OffsetCommitValue{Version: 3, Offset: 4, LeaderEpoch: 3, CommitTimestamp: time.Now().UnixMilli()}).AppendTo(nil)))

	imported, client := k.serve()
	assert.Equal(t, 2, imported.Partitions)
	assert.Empty(t, imported.Warnings)
	admin := kadm.NewClient(client)
	cluster, err := admin.Metadata(bounded(t), "orders")
	require.NoError(t, err)
	assert.Equal(t, clusterID, cluster.Cluster)
	assert.EqualValues(t, ordersID, cluster.Topics["orders"].ID)
	assert.EqualValues(t, 6, cluster.Topics["orders"].Partitions[0].LeaderEpoch)
	assert.Equal(t, map[string]string{"retention.ms": "-1"}, settingsOf(t, client, "orders"))

	offsets, err := admin.FetchOffsets(bounded(t), "billing")
	require.NoError(t, err)
	assert.EqualValues(t, 4, offsets["orders"][0].At)

	produced, err := client.ProduceSync(bounded(t), &kgo.Record{Topic: "orders", Value: []byte("new")}).First()
	require.NoError(t, err)
	assert.EqualValues(t, 5000, produced.ProducerID)
	assert.Equal(t, []string{"3=d", "9=e", "10=new"}, readUntil(t, client, "new"))
}

func TestEveryImportedTransactionEnds(t *testing.T) {
	t.Parallel()
	const committed, aborted, hanging, timedOut, decided = 10, 11, 12, 13, 14
	k := newKafkaDir(t)
	k.segment("orders-0", 0, inTransaction(committed, "committed"), inTransaction(aborted, "aborted"), inTransaction(hanging, "hanging"))
	k.segment("orders-0", 3, marker(committed, true), marker(aborted, false))
	k.segment("orders-0", 5, inTransaction(timedOut, "timed out"), inTransaction(decided, "decided"), batchOf("last"))
	state := func(producerID int64, state kmsg.TransactionState) protocol.Batch {
		return keyed((&kmsg.TxnMetadataKey{TransactionalID: fmt.Sprint(producerID)}).AppendTo(nil), (&kmsg.TxnMetadataValue{
			ProducerID: producerID, TimeoutMillis: 1000, State: state, StartTimestamp: 1, LastUpdateTimestamp: time.Now().UnixMilli(),
			Topics: []kmsg.TxnMetadataValueTopic{{Topic: "orders", Partitions: []int32{0}}},
		}).AppendTo(nil))
	}
	k.log(kraftlog.Topic(protocol.TransactionStateTopic, otherID, 3)...)
	k.segment("__transaction_state-0", 0,
		state(hanging, kmsg.TransactionStateOngoing), state(hanging, kmsg.TransactionStateCompleteAbort),
		state(timedOut, kmsg.TransactionStateOngoing), state(decided, kmsg.TransactionStatePrepareCommit))

	_, client := k.serve()
	assert.Equal(t, []string{"0=committed", "6=decided", "7=last"}, readUntil(t, client, "last"))
	producerID, _, err := client.ProducerID(bounded(t))
	require.NoError(t, err)
	assert.Greater(t, producerID, int64(decided))
}

func TestMetadataIsTheSnapshotAndTheFinishedChangesAfterIt(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	k.log(kraftlog.TopicSetting("orders", "max.message.bytes", "1"))
	snapshot := slices.Concat(kraftlog.Topic("orders", oldOrdersID, 0), [][]byte{kraftlog.TopicSetting("orders", "segment.ms", "5")})
	k.write(fmt.Sprintf("__cluster_metadata-0/%020d-0000000001.checkpoint", k.metadataEnd), kraftlog.Place(0, marker(0, true), kraftlog.Batch(nil, snapshot...), marker(0, true)))
	k.log(kraftlog.Record(9, oldOrdersID))
	k.log(kraftlog.Topic("orders", ordersID, 0)...)
	k.log(kraftlog.Record(23), kraftlog.TopicSetting("orders", "retention.ms", "-1"), kraftlog.Record(24))
	k.log(kraftlog.Record(23), kraftlog.TopicSetting("orders", "flush.ms", "1"), kraftlog.Record(25))
	k.log(kraftlog.Record(23), kraftlog.Record(9, ordersID))
	k.edit(metadataLog, func(content []byte) []byte { return append(content, batchOf("torn")[:65]...) })

	imported, client := k.serve()
	assert.Equal(t, map[string]string{"retention.ms": "-1"}, settingsOf(t, client, "orders"))
	assert.Equal(t, []string{"0=a", "1=b"}, readUntil(t, client, "b"))
	assert.Contains(t, strings.Join(imported.LeftBehind, "\n"), "begun and not finished\nthe end of the metadata log")
	topics, err := kadm.NewClient(client).ListTopics(bounded(t))
	require.NoError(t, err)
	assert.EqualValues(t, 4, topics["orders"].Partitions[0].LeaderEpoch, "the log's epoch is above the metadata's")
}

func TestWhatIsNotCarriedIsNamed(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	k.log(kraftlog.Access()...)
	k.segment("stray-0", 0, batchOf("x"))
	k.edit(ordersLog, func(content []byte) []byte { return append(content, batchOf("torn")[:65]...) })

	imported, client := k.serve()
	assert.Equal(t, []int{1, 1, 2}, []int{imported.ACLs, imported.Credentials, imported.Quotas})
	left := strings.Join(imported.LeftBehind, "\n")
	for _, thing := range []string{
		"stray-0", `"message.format.version" of topic "orders"`, "ssl.key.password", "the last 65 bytes of orders-0, from offset 2",
		"type 99", "server.properties",
	} {
		assert.Contains(t, left, thing)
	}
	assert.NotContains(t, left, "secret")
	assert.Contains(t, strings.Join(imported.Warnings, "\n"), "delegation tokens (1)")
	users, err := kadm.NewClient(client).DescribeUserSCRAMs(bounded(t))
	require.NoError(t, err)
	require.Len(t, users, 1)
	assert.EqualValues(t, 4096, users["ann"].CredInfos[0].Iterations)
}

func TestRecordsThatDefaultRetentionWouldDeleteAreWarnedOf(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	var old protocol.Builder
	old.Add(protocol.Record{Timestamp: time.Now().AddDate(0, -1, 0).UnixMilli()})
	k.segment("orders-0", 0, old.Finish())
	imported, err := k.run()
	require.NoError(t, err)
	require.Len(t, imported.Warnings, 1)
	assert.Contains(t, imported.Warnings[0], "orders-0 has records older than")
	assert.FileExists(t, filepath.Join(k.target, ordersLog))
}

func TestSeveralLogDirectoriesBecomeOne(t *testing.T) {
	t.Parallel()
	k, second := newKafkaDir(t), newKafkaDir(t)
	require.NoError(t, os.RemoveAll(k.path("orders-0")))
	require.NoError(t, os.RemoveAll(second.path("__cluster_metadata-0")))
	_, err := broker.Import{KafkaDirs: []string{second.dir, k.dir}, DataDir: k.target}.Run(t.Context())
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(k.target, ordersLog))
}

func TestInterruptedImportNeverPassesForWhole(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"copying", "checking"} {
		k, killed := newKafkaDir(t), t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		_, err := broker.Import{KafkaDirs: []string{k.dir}, DataDir: k.target, Progress: func(progress broker.ImportProgress) {
			if progress.Step == step {
				require.NoError(t, os.CopyFS(killed, os.DirFS(k.target)))
				cancel()
			}
		}}.Run(ctx)
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		assert.Len(t, contents(t, k.target), 1, "only the directory itself is left")

		_, err = broker.Start(t.Context(), broker.Config{DataDir: killed, Listen: "127.0.0.1:0"})
		assert.ErrorContains(t, err, "an import that has not finished")
		assert.ErrorContains(t, broker.Repair(killed, func(broker.Repaired) {}), "an import that has not finished")
	}
}

func TestPartitionWithNoRecordsLeftKeepsItsPlace(t *testing.T) {
	t.Parallel()
	for name, empty := range map[string]func(*kafkaDir){
		"after retention": func(k *kafkaDir) {
			require.NoError(k.t, os.Remove(k.path(ordersLog)))
			k.segment("orders-0", 7)
		},
		"starting past its end": func(k *kafkaDir) { k.write("log-start-offset-checkpoint", []byte("0\n1\norders 0 7\n")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := newKafkaDir(t)
			empty(k)
			_, client := k.serve()
			require.NoError(t, client.ProduceSync(bounded(t), &kgo.Record{Topic: "orders", Value: []byte("new")}).FirstErr())
			assert.Equal(t, []string{"7=new"}, readUntil(t, client, "new"))
		})
	}
}
