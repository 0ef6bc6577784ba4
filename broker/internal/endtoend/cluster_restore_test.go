package endtoend

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func requireExitOverRestore(t *testing.T, running *process) {
	t.Helper()
	select {
	case <-running.Done():
	case <-bounded(t).Done():
		t.Fatal("the broker carries on under metadata that the controller lacks")
	}
	running.failure = running.Close()
	require.ErrorContains(t, running.failure, "restored from a backup")
}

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
	requireExitOverRestore(t, running)

	start(t, running)
	segments, err := filepath.Glob(filepath.Join(running.dir, "newer-0.*-stray", "*.log"))
	require.NoError(t, err)
	require.Len(t, segments, 1)
}

func TestBrokerStopsHoweverFarTheRestoredLogHasGrown(t *testing.T) {
	t.Parallel()
	// The controller keeps the entries of the shorter growth, and only a snapshot of the longer.
	for _, changes := range []int{10, 600} {
		t.Run(strconv.Itoa(changes), func(t *testing.T) {
			t.Parallel()
			controller := newQuorum(t, 1, "controller")[0]
			controller.settings["broker.session.timeout.ms"] = never
			route, running, other := newRoute(t, controller.controller), newProcess(t, 2, "broker"), newProcess(t, 3, "broker").list(controller)
			running.settings["controller.quorum.voters"] = "1@" + route.addr
			start(t, controller, running)
			controller.kill()
			backup := t.TempDir()
			require.NoError(t, os.CopyFS(backup, os.DirFS(controller.dir)))
			start(t, controller)
			createTopic(t, running.addr, "forgotten", 1, 1)

			route.hold()
			controller.kill()
			controller.dir = backup
			start(t, controller, other)
			for i := range changes {
				configure(t, other.addr, kmsg.ConfigResourceTypeGroupConfig, "g", "consumer.session.timeout.ms", strconv.Itoa(45_000+i))
			}
			route.release()
			requireExitOverRestore(t, running)
		})
	}
}
