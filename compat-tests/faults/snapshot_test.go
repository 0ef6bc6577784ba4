package faults

import (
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
		snapshots := func() []string {
			found, _ := filepath.Glob(filepath.Join(victim.disk.dir, "raft", "snapshots", "*[0-9]", "state.bin")) // the pattern is sound
			return found
		}
		for end := time.Now().Add(rig.Patience); len(snapshots()) == 0; n.churn() {
			require.True(t, time.Now().Before(end), "no snapshot is taken")
		}
		time.Sleep(time.Second) // for the log to be trimmed
		victim.kill()
		victim.disk.cutPower(nil)
		require.NotEmpty(t, snapshots())
		return victim.String(), victim.start
	}
	result := execute(t, plan{duration: time.Second, seed: 1, faults: []fault{{"churn-and-cut", churnAndCut}}, replay: "compat-tests/run faults -run " + t.Name()})
	require.NoError(t, result.err)
	require.Empty(t, history.Report(history.Check(result.history)))
}
