package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/workload"
)

// nemesis makes faults in episodes: up to three that overlap, healed in any order.
// The seed decides which come when. What they hit also depends on the run's timing.
type nemesis struct {
	t        *testing.T
	cluster  cluster
	load     *workload.Workload
	luck     *rand.Rand
	timeline *os.File

	// deck is what is left of one shuffle of faults, so each comes as often as it is listed.
	faults, deck []fault
	made         map[string]int
	tables       int
	// busy holds the brokers whose process or disk has a fault in this episode.
	busy cluster
	// wiped says that a disk has been lost or damaged since every ISR was last whole.
	wiped bool
	// If there is anything in these, the cluster settles before the next episode.
	beforeSettling []func() error
	afterSettling  []func()
}

func newNemesis(t *testing.T, p plan, nodes cluster, load *workload.Workload, timeline string) *nemesis {
	file, err := os.Create(timeline)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return &nemesis{t: t, cluster: nodes, load: load, luck: rand.New(rand.NewPCG(p.seed, 1<<32)), timeline: file, faults: p.faults, made: map[string]int{}}
}

// note adds a line to the timeline, with the times of both the brokers' logs and the history.
func (n *nemesis) note(format string, args ...any) {
	_, err := fmt.Fprintf(n.timeline, "%s %8.3fs %s\n", time.Now().Format("15:04:05.000"), n.load.Now().Seconds(), fmt.Sprintf(format, args...))
	require.NoError(n.t, err)
}

func (n *nemesis) wait(most time.Duration) { time.Sleep(time.Duration(n.luck.Int64N(int64(most)))) }

// run leaves the cluster healed and in sync, or says why it is not.
func (n *nemesis) run(duration time.Duration) error {
	for end := time.Now().Add(duration); time.Now().Before(end); {
		// Often the next episode begins while the cluster is still recovering.
		if complete := n.episode(); !complete || len(n.beforeSettling)+len(n.afterSettling) > 0 || n.luck.IntN(3) == 0 {
			if err := n.settle(); err != nil {
				return err
			}
		}
		n.wait(2 * time.Second)
	}
	return n.settle()
}

// episode reports false if a fault has to wait until the cluster has settled.
func (n *nemesis) episode() (complete bool) {
	var heals []func()
	complete, n.busy = true, nil
	for count := 1 + n.luck.IntN(min(3, len(n.faults))); count > 0 && complete; count-- {
		if len(n.deck) == 0 {
			n.deck = shuffled(n.luck, n.faults)
		}
		fault := n.deck[0]
		what, heal := fault.make(n)
		if complete = heal != nil; complete {
			n.note("%s %s", fault.name, what)
			n.deck, n.made[fault.name] = n.deck[1:], n.made[fault.name]+1
			heals = append(heals, func() {
				heal()
				n.note("healed %s %s", fault.name, what)
			})
			n.wait(3 * time.Second)
		}
	}
	if len(heals) > 0 {
		n.wait(3 * time.Second)
	}
	for _, heal := range shuffled(n.luck, heals) {
		heal()
		n.wait(time.Second)
	}
	return complete
}

func shuffled[S ~[]E, E any](luck *rand.Rand, all S) S {
	all = slices.Clone(all)
	luck.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// settle finishes what the faults have left to do, and leaves the cluster in sync.
func (n *nemesis) settle() error {
	before, after := n.beforeSettling, n.afterSettling
	n.beforeSettling, n.afterSettling = nil, nil
	for _, wait := range before {
		// Damage to the only replica in sync is acted on once there is another.
		if err := errors.Join(wait(), n.awaitInSync()); err != nil {
			return err
		}
	}
	if err := n.awaitInSync(); err != nil || len(after) == 0 {
		return err
	}
	for _, finish := range after {
		finish()
	}
	return n.awaitInSync()
}

// awaitInSync waits until every partition has all its replicas, and all in sync.
func (n *nemesis) awaitInSync() (err error) {
	for end := time.Now().Add(patience); time.Now().Before(end); {
		if err := n.cluster.crashes(); err != nil {
			return err
		}
		n.restoreReplicas()
		ctx, cancel := context.WithTimeout(n.t.Context(), n.load.Timeout)
		err = n.load.AwaitInSync(ctx)
		cancel()
		if err == nil {
			n.note("in sync")
			n.wiped = false
			return nil
		}
		n.note("not in sync: %v", err)
	}
	return fmt.Errorf("the cluster is not in sync %v after the faults were healed: %w", patience, err)
}

// take reserves brokers for a fault in their process or disk, unless one of them has one.
func (n *nemesis) take(nodes ...*node) bool {
	if len(n.busy.without(nodes...)) < len(n.busy) {
		return false
	}
	n.busy = append(n.busy, nodes...)
	return true
}

func (n *nemesis) summary() string {
	var counts []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(n.made)) {
		counts, total = append(counts, fmt.Sprint(name, " ", n.made[name])), total+n.made[name]
	}
	return fmt.Sprintf("%d faults (%s)", total, strings.Join(counts, ", "))
}
