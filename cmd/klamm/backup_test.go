package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestBackupIsVerifiedAndRestoredByTheCommands(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Topic("declared", 1), brokertest.Registry())
	s, dir, dataDir := shell{t, cluster.Addrs()[0]}, filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "data")
	s.run("topics create removed-by-the-reset")
	require.NoError(t, cluster.Reset(t.Context()))
	s.run("topics create orders")
	s.pipe("a\nb\n", "produce orders")
	registry, err := sr.NewClient(sr.URLs(cluster.RegistryURL()))
	require.NoError(t, err)
	schema, err := registry.CreateSchema(t.Context(), "orders-value", sr.Schema{Schema: `"string"`})
	require.NoError(t, err)

	s.fails("", "backup --verify "+dir, "holds no finished backup")
	assert.Contains(t, s.notes("", "backup "+dir), "copying [##############################] 100%")
	assert.Contains(t, s.run("backup "+dir), "topics: 3, partitions: 3, groups: 0")
	assert.Contains(t, s.run("backup --json "+dir), `"copiedBytes": 0`)
	require.NoError(t, cluster.Close())
	assert.Contains(t, s.run("backup --verify "+dir), "all checksums match")

	var out strings.Builder
	require.NoError(t, s.execute("", &out, "restore", dir, "--data-dir", dataDir, "--node-id", "0"))
	assert.Contains(t, out.String(), "--override node.id=0")
	restored, err := broker.Start(t.Context(), broker.Config{DataDir: dataDir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Settings: map[string]string{"node.id": "0"}})
	require.NoError(t, err)
	defer restored.Close()
	assert.Equal(t, "a\nb\n", shell{t, restored.Addrs()[0]}.run("consume orders -e"))
	registry, err = sr.NewClient(sr.URLs(restored.RegistryURL()))
	require.NoError(t, err)
	found, err := registry.SchemaByID(t.Context(), schema.ID)
	require.NoError(t, err)
	assert.Equal(t, `"string"`, found.Schema)

	files, err := filepath.Glob(filepath.Join(dir, "batches", "*"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(files[0], 1))
	s.fails("", "backup --verify "+dir, "is damaged, in "+files[0], "run klamm backup again")
	assert.ErrorContains(t, s.execute("", io.Discard, "restore", dir, "--data-dir", t.TempDir()), "nothing was restored")
}
