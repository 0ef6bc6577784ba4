package backup

import (
	"crypto/rand"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/backup"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

func startLone(t *testing.T, options ...kgo.Opt) (*rig.Cluster, *kgo.Client) {
	cluster := rig.StartKlamm(t, rig.Options{})
	client := rig.Client(t, cluster.Addrs(), append(options, kgo.DefaultProduceTopic("t"), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "t")
	require.NoError(t, err)
	return cluster, client
}

func writeMegabytes(t *testing.T, client *kgo.Client, count int) {
	value := make([]byte, 500_000)
	_, _ = rand.Read(value)
	for range 2 * count {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Value: value}).FirstErr())
	}
}

func TestHoldOfADeadBackupEndsByItself(t *testing.T) {
	_, client := startLone(t, kgo.TransactionalID("waiting"))
	require.NoError(t, client.BeginTransaction())
	writeMegabytes(t, client, 1)
	brokers, hold, began := backup.Over(client), protocol.NewUUID(), time.Now()
	require.NoError(t, brokers.Ask(t.Context(), 1, wire.Question{Step: wire.HoldCommits, Hold: hold}, new(any)))
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	t.Logf("the commit waited %s", time.Since(began).Round(time.Millisecond))
	var held []int32
	require.NoError(t, brokers.Ask(t.Context(), 1, wire.Question{Step: wire.ReleaseCommits, Hold: hold}, &held))
	require.Empty(t, held, "a backup that comes back must learn that its hold has lapsed")
}

func TestBackupThatCannotWriteLeavesTheLastOne(t *testing.T) {
	cluster, client := startLone(t)
	dir := t.TempDir()
	writeMegabytes(t, client, 1)
	rig.Run(t, klamm(t, "backup", dir, "-b", cluster.Bootstrap()))
	files, err := filepath.Glob(filepath.Join(dir, "batches", "*"))
	require.NoError(t, err)

	// A limit on the size of files fails a write half way, as a full disk does.
	limited := func(args ...string) string {
		output, err := exec.Command("sh", append([]string{"-c", `ulimit -f 200; exec "$@"`, "sh", rig.Binary(t)}, args...)...).CombinedOutput()
		require.Error(t, err)
		return string(output)
	}
	writeMegabytes(t, client, 1)
	require.Contains(t, limited("backup", dir, "-b", cluster.Bootstrap()), "is still there")
	left, err := filepath.Glob(filepath.Join(dir, "batches", "*"))
	require.NoError(t, err)
	require.Equal(t, files, left)

	dataDir := filepath.Join(t.TempDir(), "data")
	require.Contains(t, limited("restore", dir, "--data-dir", dataDir), "nothing was restored")
	require.NoDirExists(t, dataDir)
	_, _, records := restore(t, dir).read("t", 0)
	require.Len(t, records, 2)
}

func TestMemoryDoesNotGrowWithTheRecords(t *testing.T) {
	const megabytes = 400
	cluster, client := startLone(t)
	writeMegabytes(t, client, megabytes)
	dir := t.TempDir()
	for _, args := range [][]string{
		{"backup", dir, "-b", cluster.Bootstrap()}, {"backup", "--verify", dir}, {"restore", dir, "--data-dir", t.TempDir()},
	} {
		cmd, began := klamm(t, args...), time.Now()
		rig.Run(t, cmd)
		peakMB := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss / 1000
		t.Logf("%v: %d MB in %s, with %d MB of memory", args[:2], megabytes, time.Since(began).Round(time.Millisecond), peakMB)
		require.Less(t, peakMB, int64(megabytes/3))
	}
}
