package groupwait

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

func (w *waiter) lookAtCommits(ctx context.Context, g *group, thorough bool) (missing string, err error) {
	if g.otherProtocol != "" {
		return "", protocol.Errorf(kerr.InconsistentGroupProtocol, "the members of group %.300q speak %.50q, and commit no offsets", w.Group, g.otherProtocol)
	}
	commits, err := w.commits(ctx)
	if err != nil {
		return "", err
	}
	partitions, err := w.partitionsOf(ctx, g, commits, thorough)
	if err == nil {
		err = w.takeEnds(ctx, partitions)
	}
	switch {
	case err != nil:
		return "", err
	case g.members == 0 && len(commits) == 0:
		return "it has 0 members and has committed nothing", nil
	case g.members > 0 && g.state != stable && w.groupType == protocol.ClassicGroup:
		return g.rebalancing(), nil // until it is over, nobody can tell what the members subscribe to
	case len(commits) == 0 && len(g.subscribed) == 0 && len(g.patterns) == 0:
		return g.readsNothing(), nil
	}

	// Partitions with commits go first, since asking every broker for the first fetches costs more.
	var fetches offsets
	for _, committed := range []bool{true, false} {
		for _, p := range partitions {
			if commits.has(p.TopicPartition) != committed {
				continue
			}
			behind, err := w.isBehind(ctx, p, commits[p.TopicPartition])
			if behind && !committed && w.hasBegun(g, p, commits) {
				if fetches == nil {
					fetches = w.firstFetches(ctx, commits, thorough)
				}
				if first, known := fetches[p.TopicPartition]; known {
					behind, err = w.isBehind(ctx, p, first)
				}
			}
			if err != nil {
				return "", fmt.Errorf("partition %s: %w", p.TopicPartition, err)
			}
			if behind {
				return w.backlog(g, p, partitions, commits), nil
			}
		}
	}
	return "", nil
}

// hasBegun reports whether a partition's owner has had time for its first fetch. Until
// then, a fetch under its client id may be that of another program.
func (w *waiter) hasBegun(g *group, p partition, commits offsets) bool {
	owner, owned := g.owners[p.TopicPartition]
	if !owned || g.state != stable {
		return false
	}
	return time.Since(w.stableSince) > firstFetchTime/2 || slices.ContainsFunc(g.assigned[owner], commits.has)
}

// backlog describes the first partition in which the group is behind.
func (w *waiter) backlog(g *group, p partition, partitions []partition, commits offsets) string {
	l := w.logs[p.TopicPartition]
	text := fmt.Sprintf("it has %s and a backlog of %s in partition %s", plural(int64(g.members), "member"), plural(l.end-l.unread, "record"), p.TopicPartition)
	if commit, committed := commits[p.TopicPartition]; committed {
		text += fmt.Sprintf("; its last commit there was of offset %d, and the log ended at %d", commit, l.end)
	} else {
		text += "; it has committed nothing there"
	}
	if _, owned := g.owners[p.TopicPartition]; !owned && g.members > 0 {
		text += "; no member has that partition"
	}
	if l.obstacle != "" {
		text += "; " + l.obstacle
	}
	var others int64
	for _, other := range partitions {
		if l := w.logs[other.TopicPartition]; other != p && max(commits[other.TopicPartition], l.start) < l.end && !l.isClearFrom(commits[other.TopicPartition]) {
			others++
		}
	}
	if others > 0 {
		text += fmt.Sprintf("; %s may have a backlog too", plural(others, "other partition"))
	}
	return text
}
