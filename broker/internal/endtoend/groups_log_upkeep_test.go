package endtoend

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/protocol"
)

func TestRetentionAndCompactionKeepLogsSmallAndOffsetsSafe(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cluster := brokertest.Start(t, brokertest.Topic("t", 1), brokertest.Settings(map[string]string{
		"log.initial.task.delay.ms": "0", "log.retention.check.interval.ms": "10", "log.cleaner.backoff.ms": "10",
		"offsets.topic.num.partitions": "1", "offsets.topic.segment.bytes": "1048576",
	}))
	client := connect(t, cluster.Addrs())
	admin := kadm.NewClient(client)
	shrinksTo := func(topic string, limitBytes int64) {
		require.Eventually(t, func() bool {
			dirs, err := admin.DescribeBrokerLogDirs(ctx, 1, kadm.TopicsSet{topic: {0: {}}})
			_, found := dirs.LookupPartition(topic, 0)
			return err == nil && found && dirs.Size() <= limitBytes
		}, time.Minute, 10*time.Millisecond, topic)
	}

	const commits = 1000 // of 4 KB each
	commit := func(offset int64) error {
		var offsets kadm.Offsets
		offsets.Add(kadm.Offset{Topic: "t", At: offset, LeaderEpoch: -1, Metadata: string(make([]byte, 4000))})
		return admin.CommitAllOffsets(ctx, "g", offsets)
	}
	var earlier errgroup.Group
	earlier.SetLimit(50)
	for offset := range int64(commits - 1) {
		earlier.Go(func() error { return commit(offset) })
	}
	require.NoError(t, earlier.Wait())
	require.NoError(t, commit(commits-1))
	shrinksTo(protocol.ConsumerOffsetsTopic, 1<<20+20_000)
	committed, err := admin.FetchOffsets(ctx, "g")
	require.NoError(t, err)
	require.EqualValues(t, commits-1, committed["t"][0].At)

	require.NoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: "t", Timestamp: time.Now().Add(-time.Hour)}).FirstErr())
	_, err = admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: new("60000")}}, "t")
	require.NoError(t, err)
	shrinksTo("t", 0)
	starts, err := admin.ListStartOffsets(ctx, "t")
	require.NoError(t, err)
	require.EqualValues(t, 1, starts["t"][0].Offset)
}
