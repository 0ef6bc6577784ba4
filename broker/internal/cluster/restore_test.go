package cluster_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRestoredControllerCostsNoLogOfATopicThatItHasForgotten(t *testing.T) {
	t.Parallel()
	controller := newQuorum(t, 1, "controller")[0]
	running := newProcess(t, 2, "broker").list(controller)
	start(t, controller, running)
	controller.kill()
	backup := t.TempDir()
	require.NoError(t, os.CopyFS(backup, os.DirFS(controller.dir)))
	start(t, controller)
	createTopic(t, running.addr, "newer", 1, 1)
	produce(t, []string{running.addr}, "newer", "value ", 3)

	controller.kill()
	controller.dir = backup
	start(t, controller)
	select {
	case <-running.Done():
	case <-bounded(t).Done():
		t.Fatal("the broker carries on under metadata that has gone back")
	}
	running.failure = running.Close()
	require.ErrorContains(t, running.failure, "restored from a backup")

	start(t, running)
	segments, err := filepath.Glob(filepath.Join(running.dir, "newer-0.*-stray", "*.log"))
	require.NoError(t, err)
	require.Len(t, segments, 1)
}
