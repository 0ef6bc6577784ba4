package endtoend

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testhook"
)

func TestLastLeaderGivesWayOnlyIfItsLogDirectoryWasWiped(t *testing.T) {
	t.Parallel()
	for change, leader := range map[string]int32{"wiped": 2, "added": 3} {
		controller := newQuorum(t, 1, "controller")[0]
		logs := t.TempDir()
		lagging, last := newProcess(t, 2, "broker").list(controller), newProcess(t, 3, "broker").list(controller)
		last.settings["metadata.log.dir"], last.settings["log.dirs"], last.dir = last.dir, logs, ""
		start(t, controller, lagging, last)
		createTopic(t, last.addr, "orders", 1, 2)
		values := produce(t, []string{last.addr}, "orders", "value ", 3)

		lagging.kill()
		awaitBrokers(t, last.addr, last.id)
		last.kill()
		if change == "wiped" {
			require.NoError(t, os.RemoveAll(logs))
		} else {
			last.settings["log.dirs"] += "," + t.TempDir()
		}
		start(t, lagging)
		start(t, last)
		require.Equal(t, []int32{leader}, leadersOf(t, last.addr, "orders"), change)
		requireValues(t, []string{last.addr}, "orders", values)
	}
}

func TestCleanlyStoppedLeaderGivesWayForAPartitionThatWasRemoved(t *testing.T) {
	t.Parallel()
	controller := newQuorum(t, 1, "controller")[0]
	lagging, last := newProcess(t, 2, "broker").list(controller), newProcess(t, 3, "broker").list(controller)
	start(t, controller, lagging, last)
	for _, topic := range []string{"removed", "kept", "unwritten"} {
		createTopic(t, last.addr, topic, 1, 2)
	}
	values := produce(t, []string{last.addr}, "removed", "value ", 3)
	produce(t, []string{last.addr}, "kept", "value ", 3)

	lagging.kill()
	awaitBrokers(t, last.addr, last.id)
	require.NoError(t, testhook.Of(last.Broker).Stop(last.id))
	require.NoError(t, os.RemoveAll(filepath.Join(last.dir, "removed-0")))
	start(t, lagging)
	start(t, last)
	for topic, leader := range map[string]int32{"removed": lagging.id, "kept": last.id, "unwritten": last.id} {
		require.Equal(t, []int32{leader}, leadersOf(t, last.addr, topic), topic)
	}
	requireValues(t, []string{last.addr}, "removed", values)
}
