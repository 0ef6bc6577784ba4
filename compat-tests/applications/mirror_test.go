package applications

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestMirrorMakerCopiesTopicsAndOffsetsFromKafka(t *testing.T) {
	classpath := rig.Maven(t, logger, "org.apache.kafka:connect-mirror:"+connectVersion)
	kafka := topicsOf(t, rig.StartKafka(t, rig.Options{Settings: map[string]string{"offsets.topic.num.partitions": "1"}}))
	klamm := topicsOf(t, rig.StartKlamm(t, rig.Options{}))
	_, err := kafka.CreateTopic(t.Context(), 3, 1, map[string]*string{"retention.ms": new("123456789")}, "orders")
	require.NoError(t, err)
	ends := func() kadm.Offsets {
		listed, err := kafka.ListEndOffsets(t.Context(), "orders")
		require.NoError(t, err)
		require.NoError(t, listed.Error())
		return listed.Offsets()
	}

	// With the first records gone, a copy has other offsets, so the group's must be translated.
	kafka.produceValues("orders", numbered("deleted", 0, 100))
	deleted, err := kafka.DeleteRecords(t.Context(), ends())
	require.NoError(t, err)
	require.NoError(t, deleted.Error())
	var records []*kgo.Record
	for _, order := range numbered("order", 0, 600) {
		records = append(records, &kgo.Record{
			Topic: "orders", Key: []byte(order), Value: []byte("of " + order),
			Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte(order)}},
		})
	}
	kafka.produce(records...)
	require.NoError(t, kafka.CommitAllOffsets(t.Context(), "billing", ends()))

	mirror := rig.Start(t, "MirrorMaker", rig.Java(classpath, logWarnings, "org.apache.kafka.connect.mirror.MirrorMaker", writeProperties(t,
		"clusters=kafka,klamm",
		"kafka.bootstrap.servers="+kafka.cluster.Bootstrap(),
		"klamm.bootstrap.servers="+klamm.cluster.Bootstrap(),
		"kafka->klamm.enabled=true",
		"replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy",
		"sync.group.offsets.enabled=true",
		"sync.group.offsets.interval.seconds=1",
		"emit.checkpoints.interval.seconds=1",
		"offset.lag.max=0",
		"klamm.offset.flush.interval.ms=500",
		"replication.factor=1",
		"checkpoints.topic.replication.factor=1",
		"heartbeats.topic.replication.factor=1",
		"offset-syncs.topic.replication.factor=1",
		"offset.storage.replication.factor=1",
		"status.storage.replication.factor=1",
		"config.storage.replication.factor=1",
		"klamm.plugin.discovery=service_load"), "--clusters", "klamm"))
	mirror.Await("the records", func() bool { return klamm.written("orders") >= int64(len(records)) })
	mirror.Await("the group's offsets", func() bool { return klamm.caughtUp("billing", "orders") })

	byPartition := func(records []*kgo.Record) map[int32][]string {
		described := map[int32][]string{}
		for _, r := range records {
			described[r.Partition] = append(described[r.Partition], fmt.Sprintf("%s %s %s %d", r.Key, r.Value, r.Headers, r.Timestamp.UnixMilli()))
		}
		return described
	}
	require.Equal(t, byPartition(records), byPartition(klamm.read("orders", kgo.ReadCommitted())))

	configs, err := klamm.DescribeTopicConfigs(t.Context(), "orders")
	require.NoError(t, err)
	settings := map[string]string{}
	for _, config := range configs[0].Configs {
		settings[config.Key] = config.MaybeValue()
	}
	require.Equal(t, "123456789", settings["retention.ms"])
}
