package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/testkit/nemesis"
)

// The metadata log is trimmed once it has a snapshot, so a start cannot do without that.
func TestMetadataSnapshotSurvivesAPowerCut(t *testing.T) {
	if !inHub() {
		rerunInHub(t, rig.Binary(t))
		return
	}
	churnAndCut := func(n *nemesis.Nemesis) (string, func()) {
		victim := n.Cluster[1]
		hasSnapshot := func() bool {
			log, err := os.ReadFile(filepath.Join(victim.(*node).disk.dir, "raft", "raft.wal"))
			return err == nil && bytes.Contains(log, []byte("KLMS")) // a snapshot starts with these bytes
		}
		for end := time.Now().Add(rig.Patience); !hasSnapshot(); n.Churn() {
			require.True(t, time.Now().Before(end), "no snapshot is taken")
		}
		time.Sleep(time.Second) // for the log to be trimmed
		victim.Kill()()
		victim.Disk().CutPower(nil)
		require.True(t, hasSnapshot())
		return victim.String(), victim.Start
	}
	result := execute(t, nemesis.Plan{Duration: time.Second, Seed: 1, Faults: []nemesis.Fault{{Name: "churn-and-cut", Make: churnAndCut}}}, replayOf(t))
	require.NoError(t, result.Err)
	require.Empty(t, history.Report(history.Check(result.History)))
}
