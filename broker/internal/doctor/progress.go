package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
)

const (
	// settleTime is how long members get, after a rebalance, to show progress.
	settleTime = observe.Window - 2*time.Second
	// minReplay is the least that is worth calling a late commit, and farReplay
	// is more than one poll is likely to be working on.
	minReplay, farReplay = 50, 1000
)

// checkGroups looks at each group's own doings.
func (e *examination) checkGroups() {
	for _, g := range e.groups {
		e.checkRebalances(g)
		e.checkRetention(g)
		if g.Type == "share" {
			continue // its members do not own partitions, and its offsets have too little history for the rest
		}
		e.checkNoConsumers(g)
		e.checkIdleConsumers(g)

		var moving []*place
		for _, p := range g.places {
			switch {
			case len(g.Members) == 0 && g.Quiet > observe.Window, p.heldByTransaction():
			case !p.stalled(g):
				moving = append(moving, p)
			case p.readsOn(g):
				e.findLateCommit(g, p)
			default:
				e.findStuck(g, p)
			}
		}
		e.checkFallingBehind(g, moving)
	}
}

func (p *place) heldByTransaction() bool { return p.unread.Nothing && p.lag() > 0 }

// stalled says that a live member has committed nothing new, though records have waited all along.
func (p *place) stalled(g *group) bool {
	waited, _ := p.HighWatermark.Passed(p.done.Now())
	return p.member != nil && p.lag() > 0 && g.settled() >= settleTime && min(p.done.Still(), waited) >= observe.Window
}

// readsOn tells, of a stalled partition, a member that works and does not commit
// from one that is stuck. Clients fetch ahead, so a stuck one may have fetched too.
func (p *place) readsOn(g *group) bool {
	r := p.reader
	switch {
	case r == nil, r.Offset <= p.done.Now(), r.Rewound < min(observe.Window, r.Began), r.Fetched >= settleTime:
		return false
	case g.Quiet < settleTime:
		// The group does commit, and has nothing new to say of this partition.
		return false
	case r.Advanced < commitInterval:
		return true
	}
	// It has everything, and waits for more, as a client does whatever its application is doing.
	return r.Offset >= p.LastStable && (!p.committed || r.Offset-p.done.Now() >= farReplay)
}

func (e *examination) findStuck(g *group, p *place) {
	doing := "it has fetched nothing beyond"
	switch r := p.reader; {
	case r == nil:
	case r.Rewound < min(observe.Window, r.Began):
		doing = "it keeps going back to fetch from there"
	case r.Offset > p.done.Now():
		doing = fmt.Sprintf("it has fetched up to offset %d", r.Offset)
	}
	e.find(Finding{
		Kind: StuckPartition, Severity: Critical, Group: g.ID, Topic: p.Topic, Partition: &p.Partition.Partition,
		Evidence: fmt.Sprintf("member %s has not got past offset %d for %s, while %s wait; %s",
			p.member.ID, p.done.Now(), span(min(p.done.Still(), p.waited())), records(p.lag()), doing),
		Advice: fmt.Sprintf("Look at the record at offset %d and at the member's log: its handler may be failing on it or hanging, or the partition may be paused. To skip the record, stop the group and reset this partition to %d.",
			p.done.Now(), p.done.Now()+1),
	})
}

func (e *examination) findLateCommit(g *group, p *place) {
	replay := p.reader.Offset - p.done.Now()
	if replay < minReplay {
		return
	}
	last := fmt.Sprintf("its last commit, of offset %d, was at least %s ago", p.done.Now(), span(p.done.Still()))
	if !p.committed {
		last = fmt.Sprintf("it has committed nothing since it began at offset %d, %s ago", p.done.Now(), span(p.done.Still()))
	}
	e.find(Finding{
		Kind: LateCommits, Severity: Warning, Group: g.ID, Topic: p.Topic, Partition: &p.Partition.Partition,
		Evidence: fmt.Sprintf("member %s has fetched up to offset %d, but %s; a crash now would replay up to %s", p.member.ID, p.reader.Offset, last, records(replay)),
		Advice:   "Commit more often: after each batch that has been processed, or with a shorter auto.commit.interval.ms.",
	})
}

// checkFallingBehind looks at each topic, so that a quick one does not hide a slow one.
func (e *examination) checkFallingBehind(g *group, moving []*place) {
	for len(moving) > 0 {
		count := slices.IndexFunc(moving, func(p *place) bool { return p.Topic != moving[0].Topic })
		if count < 0 {
			count = len(moving)
		}
		topic := lagging(moving[:count])
		moving = moving[count:]
		// A longer period shows a slower drift.
		if slices.ContainsFunc([]time.Duration{observe.Window, time.Minute, 3 * time.Minute}, topic.grows) {
			g.behind = true
			e.findFallingBehind(g, topic)
		}
	}
}

// lagging is a group's places in one topic.
type lagging []*place

// lagAt counts the records that were unread at an age, and had waited for a while by then.
func (l lagging) lagAt(age, waited time.Duration) (lag int64) {
	for _, p := range l {
		if p.lag() == 0 && age == 0 {
			continue
		}
		done := p.done.At(age)
		if !p.committed && p.reader != nil {
			done = p.reader.Offset
		}
		lag += max(p.HighWatermark.At(age+waited)-done, 0)
	}
	return lag
}

// trough returns the least lag between two ages, which is the lag without the
// sawtooth of commits.
func (l lagging) trough(from, to, waited time.Duration) int64 {
	least := l.lagAt(to, waited)
	for age := from; age > to; age -= max((from-to)/20, time.Second/2) {
		least = min(least, l.lagAt(age, waited))
	}
	return least
}

// grows reports whether the lag has risen through each third of a period, and
// in the last was never just the latest arrivals.
func (l lagging) grows(period time.Duration) bool {
	if !slices.ContainsFunc(l, func(p *place) bool { return p.HighWatermark.Span() >= period && p.done.Span() >= period/2 }) {
		return false
	}
	third := period / 3
	first, second, last := l.trough(period, 2*third, 0), l.trough(2*third, third, 0), l.trough(third, 0, 0)
	produced, consumed := l.rates()
	return first < second && second < last && l.trough(third, 0, 2*time.Second) > 0 && produced > consumed
}

func (l lagging) rates() (produced, consumed float64) {
	for _, p := range l {
		produced, consumed = produced+p.HighWatermark.Rate(ratePeriod), consumed+p.consumeRate()
	}
	return produced, consumed
}

func (e *examination) findFallingBehind(g *group, topic lagging) {
	produced, consumed := topic.rates()
	var waited time.Duration
	owners := map[*observe.Member]bool{}
	for _, p := range topic {
		waited, owners[p.member] = max(waited, p.waited()), true
	}
	advice := fmt.Sprintf("Add members: %s can keep up to %d busy. Or make each record cheaper to handle.", plural(len(topic), "partition"), len(topic))
	if len(owners) == len(topic) {
		advice = "Each partition already has a member to itself: add partitions and members, or make each record cheaper to handle."
	}
	e.find(Finding{
		Kind: FallingBehind, Severity: Critical, Group: g.ID, Topic: topic[0].Topic,
		Evidence: fmt.Sprintf("%.0f records a second are produced and %.0f consumed; the lag has grown from %d to %s in %s, and the oldest has waited %s",
			produced, consumed, topic.lagAt(observe.Window, 0), records(topic.lagAt(0, 0)), span(observe.Window), span(waited)),
		Advice: advice,
	})
}
