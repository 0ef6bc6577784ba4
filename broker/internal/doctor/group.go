package doctor

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/coordinator/rebalance"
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
	// places are in the partitions whose leaders have answered, and unseen in the others.
	places, unseen []*place
	// progressed has the members that have got somewhere since they joined.
	progressed map[*observe.Member]bool
	// behind is set by a finding that keeps the group from catching up.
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
			e.findPlaces(g, readers)
			e.groups = append(e.groups, g)
		}
	}
	slices.SortFunc(e.groups, func(a, b *group) int { return cmp.Compare(a.ID, b.ID) })
	// While a group moves between two brokers, both may report it.
	e.groups = slices.CompactFunc(e.groups, func(a, b *group) bool { return a.ID == b.ID })
	for _, g := range e.groups {
		for _, topic := range byTopic(g.allPlaces()) {
			e.readBy[topic[0].Topic] = append(e.readBy[topic[0].Topic], g)
		}
	}
}

func (e *examination) findPlaces(g *group, readers map[protocol.TopicPartition][]*observe.Reader) {
	places := map[protocol.TopicPartition]*place{}
	g.progressed = map[*observe.Member]bool{}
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
		if g.Type == protocol.ShareGroup && !p.committed {
			continue
		}
		if p.Partition = e.partitions[name]; p.Partition == nil || g.Incomplete {
			if state := e.Image.Topic(name.Topic).Partition(name.Partition); state != nil && e.maySee(kmsg.ACLResourceTypeTopic, name.Topic) {
				p.Partition, p.offline = &observe.Partition{TopicPartition: name}, e.Survey.IsOffline(state)
				p.earlier, g.unseen = e.recall(g, p), append(g.unseen, p)
			}
			continue
		}
		p.reader, p.joined, p.earlier = p.findReader(readers[name], g.settled()), g.joined(p.member), e.recall(g, p)
		switch {
		case p.committed:
		case p.reader != nil:
			p.done = observe.Series{{Age: p.reader.Began, Value: p.reader.First}, {Value: p.reader.First}}
		default:
			p.done = observe.Series{{Age: min(g.settled(), p.HighWatermark.Span()), Value: p.LogStartOffset}, {Value: p.LogStartOffset}}
		}
		g.places = append(g.places, p)
		if p.hasProgressed() {
			g.progressed[p.member] = true
		}
	}
}

// settled returns how long ago the group last had cause to rebalance.
func (g *group) settled() time.Duration {
	if len(g.Rebalances) == 0 {
		return math.MaxInt64 / 2
	}
	return g.Rebalances[len(g.Rebalances)-1].Age
}

// joined returns how long ago a member joined, or 0 if the coordinator no longer knows.
func (g *group) joined(member *observe.Member) time.Duration {
	for _, r := range g.Rebalances {
		if member != nil && r.MemberID == member.ID && r.Cause == string(rebalance.Join) {
			return r.Age
		}
	}
	return 0
}

func (g *group) summary() Group {
	s := Group{
		Group: g.ID, Type: cmp.Or(g.ProtocolType, string(g.Type)), State: g.State, Members: len(g.Members), CatchUp: CatchUp(math.NaN()),
		Partitions: []Partition{}, places: g.allPlaces(), incomplete: g.Incomplete,
	}
	var waited float64
	for _, p := range s.places {
		partition := p.summary()
		s.Partitions = append(s.Partitions, partition)
		if p.seen() {
			s.KnownLag, waited = s.KnownLag+*partition.Lag, max(waited, *partition.LagSeconds)
		} else if p.offline {
			s.Offline++
		}
	}
	if len(g.unseen) > 0 || g.Incomplete {
		return s
	}
	produced, consumed := lagging(g.places).rates()
	s.Progress = Progress{new(s.KnownLag), &waited, new(tenths(produced)), new(tenths(consumed))}

	switch withinACommit := waited <= commitDue.Seconds(); {
	case s.KnownLag > 0 && withinACommit && !g.behind && len(g.Members) > 0 && (len(g.Commits) == 0 || consumed < produced/2):
		// Nothing says yet that it keeps up.
	case s.KnownLag == 0, withinACommit && !g.behind && (len(g.Members) > 0 || consumed > 0):
		s.CatchUp = 0
	case g.behind:
		s.CatchUp = CatchUp(math.Inf(1))
	case consumed > produced:
		s.CatchUp = CatchUp(max(tenths(float64(s.KnownLag)/(consumed-produced)), 0.1))
	case !slices.ContainsFunc(g.places, func(p *place) bool { return p.inFirstPoll(g) }): // else its pace is not known yet
		s.CatchUp = CatchUp(math.Inf(1))
	}
	return s
}
