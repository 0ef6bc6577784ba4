package doctor

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

const (
	// commitInterval is how often clients commit by default. A healthy group's
	// lag is a sawtooth of that period, so rates are taken over a multiple of it.
	commitInterval = 5 * time.Second
	ratePeriod     = 3 * commitInterval
	// commitDue is when the next commit is surely due, with what sampling adds.
	commitDue = commitInterval + 1500*time.Millisecond
	// samplingNoise is how old sampling alone can make the backlog just after a commit.
	samplingNoise = 2 * time.Second
)

// group is a group with its places in the partitions that it reads.
type group struct {
	*observe.Group
	places []*place
	// behind is set once the group is found to be falling behind.
	behind bool
}

func (e *examination) assembleGroups() {
	readers := map[protocol.TopicPartition][]*observe.Reader{}
	for i := range e.Survey.Readers {
		reader := &e.Survey.Readers[i]
		readers[reader.TopicPartition] = append(readers[reader.TopicPartition], reader)
	}
	for i := range e.Survey.Groups {
		if g := (&group{Group: &e.Survey.Groups[i]}); cmp.Or(e.Group, g.ID) == g.ID && e.maySee(kmsg.ACLResourceTypeGroup, g.ID) {
			g.findPlaces(e.partitions, readers)
			e.groups = append(e.groups, g)
		}
	}
	slices.SortFunc(e.groups, func(a, b *group) int { return cmp.Compare(a.ID, b.ID) })
	for _, g := range e.groups {
		for i, p := range g.places {
			if i == 0 || g.places[i-1].Topic != p.Topic {
				e.readBy[p.Topic] = append(e.readBy[p.Topic], g)
			}
		}
	}
}

func (g *group) findPlaces(partitions map[protocol.TopicPartition]*observe.Partition, readers map[protocol.TopicPartition][]*observe.Reader) {
	places := map[protocol.TopicPartition]*place{}
	for _, commit := range g.Commits {
		places[commit.TopicPartition] = &place{done: commit.Offset, committed: true}
	}
	for i := range g.Members {
		for _, name := range g.Members[i].Assigned {
			places[name] = cmp.Or(places[name], &place{})
			places[name].member = &g.Members[i]
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(places), compareNames) {
		p := places[name]
		if p.Partition = partitions[name]; p.Partition == nil || g.Type == protocol.ShareGroup && !p.committed {
			continue
		}
		p.reader = p.findReader(readers[name], g.settled())
		switch {
		case p.committed:
		case p.reader != nil:
			p.done = observe.Series{{Age: p.reader.Began, Value: p.reader.First}, {Value: p.reader.First}}
		default:
			p.done = observe.Series{{Age: min(g.settled(), p.HighWatermark.Span()), Value: p.LogStartOffset}, {Value: p.LogStartOffset}}
		}
		g.places = append(g.places, p)
	}
}

// settled returns how long ago the group last had cause to rebalance.
func (g *group) settled() time.Duration {
	if len(g.Rebalances) == 0 {
		return math.MaxInt64 / 2
	}
	return g.Rebalances[len(g.Rebalances)-1].Age
}

func (g *group) summary() Group {
	s := Group{Group: g.ID, Type: cmp.Or(g.ProtocolType, string(g.Type)), State: g.State, Members: len(g.Members), Partitions: []Partition{}, places: g.places}
	var produced, consumed float64
	for _, p := range g.places {
		partition := p.summary()
		s.Partitions = append(s.Partitions, partition)
		s.Lag, s.LagSeconds = s.Lag+partition.Lag, max(s.LagSeconds, partition.LagSeconds)
		produced, consumed = produced+p.HighWatermark.Rate(ratePeriod), consumed+p.consumeRate()
	}
	s.ProduceRate, s.ConsumeRate = tenths(produced), tenths(consumed)

	switch withinACommit := s.LagSeconds <= commitDue.Seconds(); {
	case s.Lag == 0, withinACommit && !g.behind && (len(g.Members) > 0 || consumed > 0):
	case consumed > produced && !g.behind:
		s.CatchUp = CatchUp(tenths(float64(s.Lag) / (consumed - produced)))
	default:
		s.CatchUp = CatchUp(math.Inf(1))
	}
	return s
}

// LagAt returns what the group's lag was at an age, for a chart.
func (g Group) LagAt(age time.Duration) (lag int64) {
	for _, p := range g.places {
		lag += p.pastLag(age)
	}
	return lag
}
