// Package nemesis makes faults in a cluster that a workload is using, and gathers what the
// checker needs. It is the part that the fault test, on real processes, shares with the
// simulation: the layout and settings, the kinds of fault and their choice, and the planted bugs.
// Each of the two brings its own [Broker], [Disk] and [Drop].
//
// One goroutine drives a [Nemesis]: Run, Finish, and then StopCluster.
package nemesis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/testkit/workload"
)

// Nemesis makes faults in episodes: up to three that overlap, healed in any order.
// The seed decides their order, and each one's dice. What they hit also depends on the cluster's state.
type Nemesis struct {
	Cluster Cluster
	Load    *workload.Workload
	// Luck is seeded anew for each fault, so that what one draws does not shift the next.
	Luck *rand.Rand

	plan     Plan
	drop     Drop
	timeline io.Writer

	// deck is what is left of one shuffle of faults, so each comes as often as it is listed.
	deck   []Fault
	dealer *rand.Rand
	made   map[string]int
	total  int
	// busy holds the brokers whose process or disk has a fault in this episode.
	busy Cluster
	// Since every ISR was last whole, wiped says that a disk has been lost or damaged, and shrunk that
	// partitions have been left with two replicas. Their min.insync.replicas is then 1, so no disk may go.
	wiped, shrunk bool
	// If there is anything in these, the cluster settles before the next episode.
	beforeSettling []func() error
	afterSettling  []func()
	// stuck says why the run could not go on.
	stuck error
}

// New returns a nemesis that writes what it does to timeline.
func New(plan Plan, cluster Cluster, drop Drop, load *workload.Workload, timeline io.Writer) *Nemesis {
	return &Nemesis{
		Cluster: cluster, Load: load, Luck: rand.New(rand.NewPCG(plan.Seed, 1<<32)),
		plan: plan, drop: drop, timeline: timeline, dealer: rand.New(rand.NewPCG(plan.Seed, 2<<32)), made: map[string]int{},
	}
}

// Note adds a line to the timeline, with the times of both the brokers' logs and the history.
func (n *Nemesis) Note(format string, args ...any) {
	_, err := fmt.Fprintf(n.timeline, "%s %8.3fs %s\n", time.Now().Format("15:04:05.000"), n.Load.Now().Seconds(), fmt.Sprintf(format, args...))
	n.fail(err)
}

func (n *Nemesis) fail(err error) { n.stuck = errors.Join(n.stuck, err) }

// Sleep lets a time pass, stretched as the plan says.
func (n *Nemesis) Sleep(d time.Duration) { time.Sleep(n.plan.stretched(d)) }

// Wait sleeps for a random time.
func (n *Nemesis) Wait(most time.Duration) { n.Sleep(time.Duration(n.Luck.Int64N(int64(most)))) }

// AfterSettling has finish called once the cluster is in sync, which it must be before the next episode.
func (n *Nemesis) AfterSettling(finish func()) { n.afterSettling = append(n.afterSettling, finish) }

// Run makes faults for a time, and leaves the cluster in sync and its clients at work, unless it is stuck.
func (n *Nemesis) Run(duration time.Duration) {
	for end := time.Now().Add(duration); n.stuck == nil && time.Now().Before(end); n.Wait(2 * time.Second) {
		// Often the next episode begins while the cluster is still recovering.
		if complete := n.episode(); !complete || len(n.beforeSettling)+len(n.afterSettling) > 0 || n.Luck.IntN(3) == 0 {
			n.fail(n.settle())
		}
	}
	if n.stuck == nil {
		n.fail(n.settle())
	}
	if n.stuck == nil {
		n.fail(n.plan.Patiently(n.Load.AwaitProgress))
	}
}

// episode reports false if a fault has to wait until the cluster has settled.
func (n *Nemesis) episode() (complete bool) {
	var heals []func()
	complete, n.busy = true, nil
	for count := 1 + n.dice(0).IntN(min(3, len(n.plan.Faults))); count > 0 && complete; count-- {
		if len(n.deck) == 0 {
			n.deck = Shuffled(n.dealer, n.plan.Faults)
		}
		fault := n.deck[0]
		n.Luck = n.dice(1)
		what, heal := fault.Make(n)
		if complete = heal != nil; complete {
			n.Note("%s %s", fault.Name, what)
			n.deck, n.made[fault.Name], n.total = n.deck[1:], n.made[fault.Name]+1, n.total+1
			heals = append(heals, func() {
				heal()
				n.Note("healed %s %s", fault.Name, what)
			})
			n.Wait(3 * time.Second)
		}
	}
	if len(heals) > 0 {
		n.Wait(3 * time.Second)
	}
	for _, heal := range Shuffled(n.Luck, heals) {
		heal()
		n.Wait(time.Second)
	}
	return complete
}

// dice returns random numbers that depend only on the seed, a purpose, and how many faults have been made.
func (n *Nemesis) dice(purpose uint64) *rand.Rand {
	return rand.New(rand.NewPCG(n.plan.Seed, (3+purpose)<<32+uint64(n.total)))
}

// Shuffled returns a copy in a random order.
func Shuffled[S ~[]E, E any](luck *rand.Rand, all S) S {
	all = slices.Clone(all)
	luck.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// settle finishes what the faults have left to do, and leaves the cluster in sync.
func (n *Nemesis) settle() error {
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
func (n *Nemesis) awaitInSync() (err error) {
	for end := time.Now().Add(n.plan.stretched(Patience)); time.Now().Before(end); {
		if err := n.Cluster.crashes(); err != nil {
			return err
		}
		n.restoreReplicas()
		ctx, cancel := context.WithTimeout(context.Background(), n.Load.Timeout)
		err = n.Load.AwaitInSync(ctx)
		cancel()
		if err == nil {
			n.Note("in sync")
			n.wiped, n.shrunk = false, false
			return nil
		}
		n.Note("not in sync: %v", err)
	}
	return fmt.Errorf("the cluster is not in sync %v after the faults were healed: %w", n.plan.stretched(Patience), err)
}

// Take reserves brokers for a fault in their process or disk, unless one of them has one.
func (n *Nemesis) Take(brokers ...Broker) bool {
	if len(n.busy.without(brokers...)) < len(n.busy) {
		return false
	}
	n.busy = append(n.busy, brokers...)
	return true
}

// Summary counts the faults so far.
func (n *Nemesis) Summary() string {
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(n.made)) {
		counts = append(counts, fmt.Sprint(name, " ", n.made[name]))
	}
	return fmt.Sprintf("%d faults (%s)", n.total, strings.Join(counts, ", "))
}
