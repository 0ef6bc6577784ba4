// Package simulation runs whole clusters of real brokers under faults in simulated time.
//
// The brokers, the clients of package workload and the faults of package nemesis share one
// [testing/synctest] bubble, with disks and a network in memory. A seed fixes the layout, the
// faults and the dice of every delay. It does not fix the order of goroutines that are ready at
// the same instant, nor what the brokers and clients draw themselves. See docs/reliability.md.
//
// A binary that imports this package must be linked with -checklinkname=0, for the reason
// in mutexes.go, and must do nothing but one [Run].
package simulation

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/testkit/workload"
)

const (
	// stretch brings the fault test's timeouts to about Kafka's defaults.
	stretch = 7
	// pace is a client's mean pause. Idle time is nearly free, so this decides what a simulated day costs.
	pace = 5 * time.Second
)

// Run carries out the run that args ask for: a simulated duration and a seed, if any.
// It fails the test on any anomaly.
func Run(t *testing.T, args []string) {
	plan := nemesis.Plan{Duration: 10 * time.Minute, Seed: 1, Faults: nemesis.Faults(nemesis.Fault{Name: "hang-disk", Make: hangDisk}), Stretch: stretch}
	plan, err := plan.Parse(args)
	require.NoError(t, err)
	if at := slices.IndexFunc(nemesis.PlantedBugs, func(bug nemesis.Planted) bool { return bug.Name == os.Getenv(nemesis.PlantedVariable) }); at >= 0 {
		plan = plan.Against(nemesis.PlantedBugs[at])
	}
	require.NoError(t, makeMutexesDurable())

	evidence, err := os.MkdirTemp("", fmt.Sprintf("klamm-simulation-%d-", plan.Seed)) //nolint:usetesting // it outlasts a failed test
	require.NoError(t, err)
	// This comes first, since a broker's panic ends the process.
	fmt.Printf("the timeline and the logs are in %s, and stay there with the history and the data if the run fails\n", evidence)
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, plan.Seed, evidence)
		defer w.end()
		w.run(plan)
	})
	if !keeps(t) {
		assert.NoError(t, os.RemoveAll(evidence))
	}
}

func keeps(t *testing.T) bool { return t.Failed() || os.Getenv(nemesis.KeepVariable) != "" }

func (w *world) run(plan nemesis.Plan) {
	source := w.newSite(plan, "", workload.Start)
	if plan.Seed%4 == 3 {
		w.runMirrored(plan, source)
		return
	}
	source.Run(plan.Duration)
	source.judge(fmt.Sprint("seed ", plan.Seed))
}

// hangDisk has a broker's writes and syncs wait, for long enough that it should give up its partitions.
func hangDisk(n *nemesis.Nemesis) (string, func()) {
	victim := n.Victim()
	if victim == nil || !n.Take(victim) {
		return "", nil
	}
	thaw := victim.(*node).disk.hang()
	n.Wait(12 * time.Second)
	return victim.String(), thaw
}
