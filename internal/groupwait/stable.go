package groupwait

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// firstFetchTime is how long a member that reads at all may take from its assignment to its first fetch.
const firstFetchTime = 2 * time.Second

// lookAtAssignment does not go by the state alone: a cooperative rebalance passes
// through Stable with some partitions taken from one member and not yet given to the next.
func (w *waiter) lookAtAssignment(ctx context.Context, g *group, thorough bool) (missing string, err error) {
	switch {
	case g.members == 0:
		return "it has 0 members", nil
	case g.state != stable:
		return g.rebalancing(), nil
	case g.otherProtocol != "":
		return "", nil
	}
	partitions, err := w.partitionsOf(ctx, g, nil, thorough)
	if err != nil {
		return "", err
	}
	if len(partitions) == 0 {
		return g.readsNothing(), nil
	}
	for _, p := range partitions {
		if _, owned := g.owners[p.TopicPartition]; !owned {
			return fmt.Sprintf("no member has partition %s", p.TopicPartition), nil
		}
	}
	return w.lookAtPositions(ctx, partitions, thorough)
}

// lookAtPositions gives members a moment to settle where they begin. One that starts at the
// end would otherwise skip what the caller produces next. A paused member never fetches, and
// Kafka's protocol does not tell of fetches, so this ends after firstFetchTime and never fails the wait.
func (w *waiter) lookAtPositions(ctx context.Context, partitions []partition, thorough bool) (missing string, err error) {
	deadline, bounded := ctx.Deadline()
	if time.Since(w.stableSince) > firstFetchTime || bounded && time.Until(deadline) < 5*maxPause {
		return "", nil
	}
	positions, err := w.commits(ctx)
	if err != nil {
		return "", err
	}
	fetches := w.firstFetches(ctx, positions, thorough)
	for _, p := range partitions {
		if !positions.has(p.TopicPartition) && !fetches.has(p.TopicPartition) {
			return fmt.Sprintf("the member that has partition %s has not begun to read it", p.TopicPartition), nil
		}
	}
	return "", nil
}

func (g *group) rebalancing() string {
	return fmt.Sprintf("it is in a rebalance (%s), with %s", g.state, plural(int64(g.members), "member"))
}

func (g *group) readsNothing() string {
	names := append(slices.Sorted(maps.Keys(g.subscribed)), slices.Sorted(maps.Keys(g.patterns))...)
	if len(names) == 0 {
		return "its members subscribe to no topic yet"
	}
	return fmt.Sprintf("its members subscribe to %.300q, and there is no such topic", strings.Join(names, ", "))
}

func plural(count int64, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
