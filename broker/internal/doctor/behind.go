package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
)

// checkFallingBehind looks at one topic, so that a quick one does not hide a slow one.
func (e *examination) checkFallingBehind(g *group, topic lagging) {
	topic.noteRecovery()
	// A longer period shows a slower drift, but only the present rates say that it goes on.
	if produced, consumed := topic.rates(); tenths(produced) > tenths(consumed) && slices.ContainsFunc([]time.Duration{ratePeriod, time.Minute, 3 * time.Minute}, topic.grows) {
		g.behind = true
		e.findFallingBehind(g, topic)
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
		lag += max(p.HighWatermark.At(age+waited)-p.doneAt(age), 0)
	}
	return lag
}

// trough returns the least lag between two ages, which is the lag without the
// sawtooth of commits.
func (l lagging) trough(from, to, waited time.Duration) int64 {
	least := l.lagAt(to, waited)
	for age := from; age > to; age -= max((from-to)/40, time.Second/4) {
		least = min(least, l.lagAt(age, waited))
	}
	return least
}

// grows reports whether production has outrun consumption, and the lag has risen,
// through each third of a period. A burst does that in one or two.
func (l lagging) grows(period time.Duration) bool {
	if !slices.ContainsFunc(l, func(p *place) bool { return p.HighWatermark.Span() >= period*4/5 && p.done.Span() >= period*2/5 }) {
		return false
	}
	third := period / 3
	produced, consumed := l.rates()
	if period > ratePeriod {
		produced, consumed = 0, 0
		for _, p := range l {
			produced, consumed = produced+p.HighWatermark.Rate(period), consumed+p.done.Rate(period)
		}
	}
	for age := time.Duration(0); age < period; age += third {
		var written int64
		for _, p := range l {
			written += p.HighWatermark.At(age) - p.HighWatermark.At(age+third)
		}
		if float64(written) <= consumed*third.Seconds() {
			return false
		}
	}
	first, second, last := l.trough(period, 2*third, 0), l.trough(2*third, third, 0), l.trough(third, 0, 0)
	// Sampling alone moves a trough by up to a second's records.
	return first < second && second < last && float64(last-first) > produced && l.trough(third, 0, samplingNoise) > 0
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
	decimals := 0
	if produced-consumed < 1 || consumed < 10 {
		decimals = 1
	}
	finding := Finding{
		Kind: FallingBehind, Severity: Critical, Group: g.ID, Topic: topic[0].Topic,
		Evidence: fmt.Sprintf("%.*f records a second are produced and %.*f consumed; the lag has grown to %s, and the oldest has waited %s",
			decimals, produced, decimals, consumed, records(topic.lagAt(0, 0)), span(waited)),
	}
	// Where another finding has the cause, more members are no cure.
	switch hot, isHot := e.hot[finding.Topic]; {
	case e.maySeeQuotas() && slices.ContainsFunc(topic, e.isThrottled):
		finding.Advice = "A quota holds the group back: raise it with klamm quotas set."
	case isHot:
		finding.Evidence += fmt.Sprintf("; partition %d takes most of the records", *hot.Partition)
		finding.Advice = hot.Advice
	case len(owners) == len(topic):
		finding.Advice = "Each partition already has a member to itself: add partitions and members, or make each record cheaper to handle."
	default:
		finding.Advice = fmt.Sprintf("Add members: %s can keep up to %d busy. Or make each record cheaper to handle.", plural(len(topic), "partition"), len(topic))
	}
	e.find(finding)
}
