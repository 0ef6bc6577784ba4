package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestLogIsMeasuredAndMovedBetweenDirectories(t *testing.T) {
	t.Parallel()
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	running, err := broker.Start(t.Context(), broker.Config{
		Listen: "127.0.0.1:0", Topics: []broker.Topic{{Name: "t", Partitions: 1}},
		Settings: map[string]string{"log.dirs": strings.Join(dirs, ","), "cordoned.log.dirs": dirs[2]},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	client := connect(t, running.Addrs(), kgo.DefaultProduceTopic("t"), kgo.ConsumeTopics("t"))
	conn := wiretest.Dial(t, running.Addrs()[0])

	describe := func(topics []kmsg.DescribeLogDirsRequestTopic) []kmsg.DescribeLogDirsResponseDir {
		return wiretest.Ask[*kmsg.DescribeLogDirsResponse](t, conn, 5, &kmsg.DescribeLogDirsRequest{Topics: topics}).Dirs
	}
	move := func(partition int32, dir string) error {
		return kerr.ErrorForCode(wiretest.Ask[*kmsg.AlterReplicaLogDirsResponse](t, conn, 2, &kmsg.AlterReplicaLogDirsRequest{
			Dirs: []kmsg.AlterReplicaLogDirsRequestDir{{Dir: dir, Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: "t", Partitions: []int32{partition}}}}},
		}).Topics[0].Partitions[0].ErrorCode)
	}
	for i, dir := range dirs[:2] {
		require.NoError(t, client.ProduceSync(t.Context(), kgo.StringRecord(dir)).FirstErr())
		require.NoError(t, move(0, dir))
		segment, err := os.Stat(filepath.Join(dir, "t-0", "00000000000000000000.log"))
		require.NoError(t, err)
		described := describe(nil)
		require.Equal(t, dir, described[i].Dir)
		require.Equal(t, segment.Size(), described[i].Topics[0].Partitions[0].Size)
		require.Positive(t, described[i].UsableBytes)
		require.Empty(t, described[1-i].Topics)
		require.True(t, described[2].IsCordoned)
	}
	for _, want := range dirs[:2] {
		require.Equal(t, want, string(client.PollRecords(t.Context(), 1).Records()[0].Value))
	}

	require.Empty(t, describe([]kmsg.DescribeLogDirsRequestTopic{})[1].Topics)
	require.ErrorIs(t, move(0, t.TempDir()), kerr.LogDirNotFound)
	require.ErrorIs(t, move(0, dirs[2]), kerr.InvalidReplicaAssignment)
	require.ErrorIs(t, move(1, dirs[0]), kerr.UnknownTopicOrPartition)
}
