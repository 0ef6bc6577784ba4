package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/internal/testhook"
)

// killedInTurn writes 100 records to three brokers and kills them, so that the last
// is left alone in the ISR. interlude is called when a quarter has been written.
func killedInTurn(t *testing.T, interlude func(last *process)) (brokers []*process, values []string) {
	controller := newQuorum(t, 1, "controller")[0]
	controller.settings["min.insync.replicas"] = "1"
	for id := range int32(3) {
		brokers = append(brokers, newProcess(t, id+2, "broker").list(controller))
	}
	start(t, append(brokers, controller)...)
	last := brokers[2]
	createTopic(t, last.addr, "orders", 1, 3)
	values = produce(t, last.Addrs(), "orders", "early ", 25)
	interlude(last)
	values = append(values, produce(t, last.Addrs(), "orders", "late ", 75)...)
	for i, p := range brokers {
		awaitInSync(t, last.addr, "orders", 3-i)
		p.kill()
	}
	return brokers, values
}

func TestShortLogDoesNotLeadWhateverTheOrderOfReturn(t *testing.T) {
	t.Parallel()
	type harm func(t *testing.T, dir, backup string)
	for name, harm := range map[string]harm{
		"an earlier state": func(t *testing.T, dir, backup string) {
			require.NoError(t, os.RemoveAll(dir))
			require.NoError(t, os.CopyFS(dir, os.DirFS(backup)))
		},
		"a removed partition": func(t *testing.T, dir, _ string) {
			require.NoError(t, os.RemoveAll(filepath.Join(dir, "orders-0")))
		},
		"a damaged segment": func(t *testing.T, dir, backup string) {
			const segment = "orders-0/00000000000000000000.log"
			early, err := os.Stat(filepath.Join(backup, segment))
			require.NoError(t, err)
			require.NoError(t, os.Truncate(filepath.Join(dir, segment), early.Size()/2))
		},
	} {
		for _, order := range [][]int{{0, 1, 2}, {2, 0, 1}, {1, 2, 0}} {
			t.Run(fmt.Sprint(name, order), func(t *testing.T) {
				t.Parallel()
				backup := t.TempDir()
				brokers, values := killedInTurn(t, func(last *process) {
					// An orderly stop syncs the log, so that a cut below here is damage.
					require.NoError(t, testhook.Of(last.Broker).Stop(last.id))
					require.NoError(t, os.CopyFS(backup, os.DirFS(last.dir)))
					start(t, last)
					awaitInSync(t, last.addr, "orders", 3)
				})
				harm(t, brokers[2].dir, backup)
				for _, i := range order {
					start(t, brokers[i])
				}
				requireValues(t, brokers[0].Addrs(), "orders", values)
			})
		}
	}
}

func TestPartitionFirstWrittenInTheLastRunIsCopiedBackIfItIsRemoved(t *testing.T) {
	t.Parallel()
	brokers, values := killedInTurn(t, func(*process) {})
	require.NoError(t, os.RemoveAll(filepath.Join(brokers[2].dir, "orders-0")))
	start(t, brokers[2])
	require.Equal(t, []int32{-1}, leadersOf(t, brokers[2].addr, "orders"))
	start(t, brokers[0], brokers[1])
	awaitInSync(t, brokers[2].addr, "orders", 3)
	requireValues(t, brokers[2].Addrs(), "orders", values)
}

func TestWholeLogLeadsWithoutReplicasThatLeftBeforeItsCrash(t *testing.T) {
	t.Parallel()
	controller := newQuorum(t, 1, "controller")[0]
	gone, last := newProcess(t, 2, "broker").list(controller), newProcess(t, 3, "broker").list(controller)
	start(t, controller, gone, last)
	createTopic(t, last.addr, "orders", 1, 2)
	values := produce(t, last.Addrs(), "orders", "value ", 3)
	entries := quorumOf(t, last.addr).HighWatermark
	gone.kill()
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, entries+2, quorumOf(t, last.addr).HighWatermark, "one entry fences, and one notes where the leader's log ends")
	})
	last.kill()
	start(t, last)
	require.Equal(t, []int32{last.id}, leadersOf(t, last.addr, "orders"))
	requireValues(t, last.Addrs(), "orders", values)
}

func TestKilledLoneBrokerWarnsOfNothing(t *testing.T) {
	t.Parallel()
	lone := newQuorum(t, 1, "broker,controller")[0]
	start(t, lone)
	for _, topic := range []string{"orders", "recreated"} {
		createTopic(t, lone.addr, topic, 1, 1)
	}
	values := produce(t, lone.Addrs(), "orders", "value ", 3)
	produce(t, lone.Addrs(), "recreated", "value ", 3)
	require.NoError(t, testhook.Of(lone.Broker).Stop(lone.id))
	start(t, lone)
	_, err := kadm.NewClient(newClient(t, lone.Addrs())).DeleteTopic(bounded(t), "recreated")
	require.NoError(t, err)
	createTopic(t, lone.addr, "recreated", 1, 1)

	lone.kill()
	start(t, lone)
	requireValues(t, lone.Addrs(), "orders", values)
	require.NotContains(t, lone.log.String(), `"level":"warn"`)
}
