package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
)

func runFileTool(args ...string) (string, error) {
	var out bytes.Buffer
	command := newRootCommand()
	command.SetArgs(args)
	command.SetOut(&out)
	err := command.Execute()
	return out.String(), err
}

func TestDamagedPartitionIsDumpedRepairedAndServedAgain(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dataDir := t.TempDir()
	start := func() (*broker.Broker, *kgo.Client) {
		running, err := broker.Start(ctx, broker.Config{DataDir: dataDir, Listen: "127.0.0.1:0", Topics: []broker.Topic{{Name: "orders"}, {Name: "other"}}})
		require.NoError(t, err)
		t.Cleanup(func() { _ = running.Close() })
		client, err := kgo.NewClient(kgo.SeedBrokers(running.Addrs()...), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DefaultProduceTopic("orders"))
		require.NoError(t, err)
		t.Cleanup(client.Close)
		return running, client
	}

	running, client := start()
	for _, value := range []string{"first\x1b[2J", "second", "third"} {
		require.NoError(t, client.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr())
	}
	_, err := runFileTool("repair", dataDir)
	require.ErrorContains(t, err, "is in use by process")
	require.ErrorContains(t, err, "stop it first", "repair has no --data-dir to pass")
	require.NoError(t, running.Close())

	segment := filepath.Join(dataDir, "orders-0", "00000000000000000000.log")
	original, err := os.ReadFile(segment)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(segment, bytes.Replace(original, []byte("second"), []byte("sec0nd"), 1), 0o644))

	out, err := runFileTool("dump", segment)
	assert.ErrorContains(t, err, "00000000000000000000.log is damaged at position")
	assert.Contains(t, out, `key=null value="first\x1b[2J"`)
	assert.Contains(t, out, `value="third"`)

	running, client = start()
	require.NoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: "other"}).FirstErr(), "other partitions are served")
	require.NoError(t, running.Close())

	out, err = runFileTool("repair", filepath.Dir(segment))
	require.NoError(t, err)
	assert.Contains(t, out, "offsets 1 to 1 are lost")
	out, err = runFileTool("repair", dataDir)
	require.NoError(t, err)
	assert.Contains(t, out, "orders-0: sound\nother-0: sound\npartitions read: 2, repaired: 0\n")

	_, client = start()
	client.AddConsumeTopics("orders")
	var offsets []int64
	for len(offsets) < 2 {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { offsets = append(offsets, record.Offset) })
	}
	assert.Equal(t, []int64{0, 2}, offsets)
}

func TestFileToolsRefuseWhatIsNotTheirs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := runFileTool("repair", dir)
	assert.ErrorContains(t, err, "neither a data directory")
	_, err = runFileTool("dump", dir)
	assert.ErrorContains(t, err, "is not a file")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}
