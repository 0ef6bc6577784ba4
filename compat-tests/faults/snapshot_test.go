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
)

// The metadata log is trimmed once it has a snapshot, so a start cannot do without that.
func TestMetadataSnapshotSurvivesAPowerCut(t *testing.T) {
	if !inHub() {
		rerunInHub(t, rig.Binary(t))
		return
	}
	churnAndCut := func(n *nemesis) (string, func()) {
		victim := n.cluster[1]
		hasSnapshot := func() bool {
			log, err := os.ReadFile(filepath.Join(victim.disk.dir, "raft", "raft.wal"))
			return err == nil && bytes.Contains(log, []byte("KLMS")) // a snapshot starts with these bytes
		}
		for end := time.Now().Add(rig.Patience); !hasSnapshot(); n.churn() {
			require.True(t, time.Now().Before(end), "no snapshot is taken")
		}
		time.Sleep(time.Second) // for the log to be trimmed
		victim.kill()
		victim.disk.cutPower(nil)
		require.True(t, hasSnapshot())
		return victim.String(), victim.start
	}
	result := execute(t, plan{duration: time.Second, seed: 1, faults: []fault{{"churn-and-cut", churnAndCut}}, replay: "compat-tests/run faults -run " + t.Name()})
	require.NoError(t, result.err)
	require.Empty(t, history.Report(history.Check(result.history)))
}
