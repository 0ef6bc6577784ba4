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

// place is what is known of one group in one partition.
type place struct {
	*observe.Partition
	// done is the committed offset. Until there is one, it is where the reader began.
	done      observe.Series
	committed bool
	// member owns the partition, and reader is its connection; either may be nil.
	member *observe.Member
	reader *observe.Reader
	unread observe.Reading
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
		if p.Partition = partitions[name]; p.Partition == nil || g.Type == "share" && !p.committed {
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

// findReader returns the owner's connection. Other clients may share its id and
// host, so of those it takes the one that has got least far, which claims the
// least. One that has not moved since the last rebalance may be a former owner's.
func (p *place) findReader(readers []*observe.Reader, settled time.Duration) (best *observe.Reader) {
	idle := func(r *observe.Reader) bool { return min(r.Advanced, r.Rewound) > settled+time.Second }
	rank := func(r *observe.Reader) int {
		switch {
		case r.Closed:
			return 2
		case idle(r):
			return 1
		}
		return 0
	}
	for _, r := range readers {
		if p.member == nil || r.ClientID != p.member.ClientID || r.Host != p.member.Host {
			continue
		}
		// The leader may have been surveyed a moment before the coordinator.
		if r.Closed && idle(r) || p.committed && r.Offset < p.done.At(time.Second) && r.Rewinds == 0 {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(rank(r), rank(best)), cmp.Compare(r.Offset, best.Offset)) < 0 {
			best = r
		}
	}
	return best
}

// settled returns how long ago the group last had cause to rebalance.
func (g *group) settled() time.Duration {
	if len(g.Rebalances) == 0 {
		return math.MaxInt64 / 2
	}
	return g.Rebalances[len(g.Rebalances)-1].Age
}

func (p *place) probe() observe.Probe {
	return observe.Probe{TopicPartition: p.TopicPartition, Offset: p.done.Now()}
}

// needsProbe says whether the log must be asked: if the lag is older than the
// history, or has stayed, and so may be only a transaction's marker.
func (p *place) needsProbe() bool {
	age, exact := p.HighWatermark.Passed(p.done.Now())
	return p.HighWatermark.Now() > p.done.Now() && (!exact || p.done.Still() > time.Second || age > samplingNoise)
}

// doneAt returns the group's place at an age. A client commits only past what it is
// handed, so the latest commit also stands for any markers and aborted records after it.
func (p *place) doneAt(age time.Duration) int64 {
	switch done := p.done.At(age); {
	case done != p.done.Now():
		return done
	case p.unread.Nothing:
		return max(done, p.LastStable)
	default:
		return max(done, p.unread.Next)
	}
}

// lag counts the offsets that wait, or none if there is no record among them.
func (p *place) lag() int64 {
	if p.unread.Nothing && p.LastStable == p.HighWatermark.Now() {
		return 0
	}
	return max(p.HighWatermark.Now()-max(p.done.Now(), p.LogStartOffset), 0)
}

// waited returns how long the oldest unread record has been in the log. A
// producer's timestamp is trusted only where the broker's own history ends.
func (p *place) waited() time.Duration {
	if p.lag() == 0 {
		return 0
	}
	age, exact := p.HighWatermark.Passed(max(p.done.Now(), p.LogStartOffset))
	if !exact {
		return max(age, p.unread.Age)
	}
	return age
}

// consumeRate goes by commits, or by fetches while there are none to go by.
func (p *place) consumeRate() float64 {
	r, still := p.reader, p.done.Still()
	switch {
	case p.inLongPoll() && still > commitDue:
		return float64(r.PriorStep) / r.Busy.Seconds()
	case !p.committed && r != nil:
		return float64(max(r.Offset-r.First, 0)) / max(r.Began, time.Second).Seconds()
	case still > commitDue:
		return max(p.done.Rate(ratePeriod), 0)
	}
	done := p.done
	if r != nil && r.Began > done.Span() && r.First <= done[0].Value {
		done = append(observe.Series{{Age: r.Began, Value: r.First}}, done...)
		// It had read nothing until there was something to read.
		if arrived, _ := p.HighWatermark.Passed(r.First); arrived < r.Began && arrived > p.done.Span() {
			done = slices.Insert(done, 1, observe.Point{Age: arrived, Value: r.First})
		}
	}
	// Up to the last commit, since what has been read after it is not known yet.
	period := min(ratePeriod, done.Span()-still)
	return float64(max(done.Now()-done.At(still+period), 0)) / max(period, time.Second).Seconds()
}

func (p *place) summary() Partition {
	s := Partition{
		Topic: p.Topic, Partition: p.Partition.Partition, Committed: -1, Fetched: -1, End: p.HighWatermark.Now(),
		Lag: p.lag(), LagSeconds: tenths(p.waited().Seconds()),
		ProduceRate: tenths(p.HighWatermark.Rate(ratePeriod)), ConsumeRate: tenths(p.consumeRate()),
	}
	if p.committed {
		s.Committed = p.done.Now()
	}
	if p.member != nil {
		s.Member = p.member.ID
	}
	if p.reader != nil {
		s.Fetched = p.reader.Offset
	}
	return s
}

func (g *group) summary() Group {
	s := Group{Group: g.ID, Type: g.Type, State: g.State, Members: len(g.Members), Partitions: []Partition{}}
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

// Lag returns the course of a group's lag at the given ages, for a chart.
func Lag(survey *observe.Survey, g *observe.Group, ages []time.Duration) []int64 {
	ends := map[protocol.TopicPartition]observe.Series{}
	for i := range survey.Partitions {
		ends[survey.Partitions[i].TopicPartition] = survey.Partitions[i].HighWatermark
	}
	lags := make([]int64, len(ages))
	for _, commit := range g.Commits {
		if end := ends[commit.TopicPartition]; end != nil {
			for i, age := range ages {
				lags[i] += max(end.At(age)-commit.Offset.At(age), 0)
			}
		}
	}
	return lags
}
