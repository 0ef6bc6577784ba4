package doctor

import (
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/lag"
)

// HistorySpan returns how far back the group's commits are known.
func (g Group) HistorySpan() (span time.Duration) {
	for _, p := range g.places {
		if p.committed {
			span = max(span, p.done.Span(), p.earlier.commits.Span())
		}
	}
	return span
}

// LagAt returns what the group's lag was at an age, or nil if that is unknown in any partition.
func (g Group) LagAt(age time.Duration) *int64 {
	if age == 0 || g.incomplete {
		return g.Lag
	}
	var sum int64
	for _, p := range g.places {
		past, known := p.pastLag(age)
		if !known {
			return nil
		}
		sum += past
	}
	return &sum
}

// earlier is a place's past as former leaders and coordinators told it.
type earlier struct{ highWatermark, logStart, commits observe.Course }

func (e *examination) recall(g *group, p *place) earlier {
	of := func(figure observe.Figure, group string) observe.Course {
		return e.Survey.Recalled[observe.Subject{TopicPartition: p.TopicPartition, Figure: figure, Group: group}]
	}
	return earlier{of(observe.HighWatermark, ""), of(observe.LogStart, ""), of(observe.Committed, g.ID)}
}

// pastLag is the lag at an age. Only the latest commit is probed, so after an earlier one any markers count.
func (p *place) pastLag(age time.Duration) (count int64, known bool) {
	end, endKnown := valueAt(p.HighWatermark, p.earlier.highWatermark, age)
	start, _ := valueAt(p.LogStart, p.earlier.logStart, age)
	first, firstKnown := valueAt(p.done, p.earlier.commits, age)
	switch {
	case firstKnown:
	case p.done == nil: // it is offline, and only its leader knew where the member began
		return 0, endKnown && end == start
	case age < p.earlier.commits.Span(): // between two coordinators
		return 0, false
	case !endKnown: // the group had not yet come to this partition, which may not have existed
		return 0, p.committed || p.seen()
	default:
		first = p.done.At(age)
	}
	// Below the log's start, the probe began past records that were still there then.
	if p.seen() && first == p.done.Now() && first >= p.LogStartOffset {
		first = p.firstUnread()
	}
	return lag.Log{Start: start, HighWatermark: end}.Count(first), endKnown
}

func valueAt(present observe.Series, earlier observe.Course, age time.Duration) (int64, bool) {
	if present != nil && age <= present.Span() {
		return present.At(age), true
	}
	return earlier.At(age)
}

// allPlaces returns those that are seen and those that are not, in order.
func (g *group) allPlaces() []*place {
	if len(g.unseen) == 0 {
		return g.places
	}
	all := slices.Concat(g.places, g.unseen)
	slices.SortFunc(all, func(a, b *place) int { return compareNames(a.TopicPartition, b.TopicPartition) })
	return all
}
