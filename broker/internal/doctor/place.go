package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/lag"
)

// place is what is known of one group in one partition.
type place struct {
	*observe.Partition
	// done is the committed offset. Until there is one, it is where the reader began.
	done      observe.Series
	committed bool
	// member owns the partition, and reader is its connection; either may be nil.
	member *observe.Member
	reader *observe.Reader
	// joined is how long ago the member joined, or 0 if that is not known.
	joined time.Duration
	unread observe.Reading
	// recentPace, if set, is a better guide to consumption than the usual period gives.
	recentPace *float64
	earlier    earlier
	offline    bool
}

// seen says that the partition's leader has answered. If not, only its name and the commits are known.
func (p *place) seen() bool { return p.HighWatermark != nil }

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

func (p *place) probe() observe.Probe {
	return observe.Probe{TopicPartition: p.TopicPartition, Offset: p.done.Now()}
}

// hasStandingLag says that the lag is older than the history, or has stayed, and so
// may be only a transaction's marker.
func (p *place) hasStandingLag() bool {
	age, exact := p.HighWatermark.Passed(p.done.Now())
	return !exact || p.done.Still() > time.Second || age > samplingNoise
}

// doneAt returns the group's place at an age. A client commits only past what it is
// handed, so the latest commit also stands for any markers and aborted records after it.
func (p *place) doneAt(age time.Duration) int64 {
	if done := p.done.At(age); done != p.done.Now() {
		return done
	}
	return p.firstUnread()
}

// firstUnread returns the offset of the first record that the group has yet to read, as far as a probe has told.
func (p *place) firstUnread() int64 {
	first := max(p.done.Now(), p.LogStartOffset, p.unread.Next)
	if p.unread.Nothing {
		return max(first, p.LastStable)
	}
	return first
}

func (p *place) lag() int64 {
	return lag.Log{Start: p.LogStartOffset, HighWatermark: p.HighWatermark.Now()}.Count(p.firstUnread())
}

// waited returns how long the oldest unread record has been in the log. A
// producer's timestamp is trusted only where the broker's own history ends.
func (p *place) waited() time.Duration {
	if p.lag() == 0 {
		return 0
	}
	age, exact := p.HighWatermark.Passed(p.firstUnread())
	if !exact {
		return max(age, p.unread.Age)
	}
	return age
}

// consumeRate goes by commits, or by fetches while there are none to go by.
func (p *place) consumeRate() float64 {
	r, still := p.reader, p.done.Still()
	switch {
	case p.recentPace != nil:
		return *p.recentPace
	case p.inLongPoll() && still > commitDue:
		poll := largerPoll(r)
		return float64(poll.Step) / poll.Busy.Seconds()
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
	// And from a commit, since part of one would count as much as seconds of reading.
	for i := 1; i < len(done); i++ {
		if done[i].Value != done[i-1].Value && (done[i].Age-still-ratePeriod).Abs() < time.Second {
			period = done[i].Age - still
		}
	}
	return float64(max(done.Now()-done.At(still+period), 0)) / max(period, time.Second).Seconds()
}

func (p *place) summary() Partition {
	s := Partition{Topic: p.Topic, Partition: p.Partition.Partition, Committed: -1, Fetched: -1, Offline: p.offline}
	if p.seen() {
		s.End = new(p.HighWatermark.Now())
		s.Progress = Progress{new(p.lag()), new(tenths(p.waited().Seconds())), new(tenths(p.HighWatermark.Rate(ratePeriod))), new(tenths(p.consumeRate()))}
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
