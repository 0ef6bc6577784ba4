package events

import (
	"slices"
	"time"
)

// limitPeriod is how long repeats are counted before their summary is recorded.
const limitPeriod = time.Minute

// limit says how many events of a class are recorded singly in a period. The zero one admits all.
type limit struct {
	// burst is for events that are alike, perActor for the different ones of a principal
	// at an address, and total for the different ones of everybody.
	burst, perActor, total int
}

var limits = [classCount]limit{
	clients:     {burst: 5, perActor: 100, total: 500},
	commits:     {burst: 1, perActor: 20, total: 100},
	replication: {burst: 10, perActor: 50, total: 50},
	denials:     {burst: 1, perActor: 20, total: 200},
}

// likeness is what events that count as repeats have in common.
type likeness struct {
	kind                      Kind
	resource, operation, user string
	actor                     Actor
}

type tally struct {
	admitted int
	// summary is the last event that was left out, with their count.
	summary Event
}

// limiter counts a class's events in the current period.
type limiter struct {
	tallies  map[likeness]*tally
	perActor map[Actor]int
}

// admit reports whether to record an event now. If not, it goes into a summary: of its
// likes, or of all that its sender has done past perActor, or of its whole kind past total.
// So one noisy client neither floods the log nor hides another.
func (l *limiter) admit(event Event, limit limit) bool {
	if limit.burst == 0 {
		return true
	}
	if l.tallies == nil {
		l.tallies, l.perActor = map[likeness]*tally{}, map[Actor]int{}
	}
	key, sender := likeness{event.Kind, event.Resource, event.Details["operation"], event.Details["user"], event.Actor}, event.sender()
	fresh := tally{admitted: limit.burst}
	switch {
	case l.tallies[key] != nil:
	case l.perActor[sender] < limit.perActor && len(l.tallies) < limit.total:
		l.perActor[sender]++
		fresh.admitted = 0
	default:
		if key = (likeness{kind: event.Kind, actor: sender}); l.tallies[key] == nil && len(l.tallies) >= limit.total {
			key.actor = Actor{}
		}
		event = Event{Kind: event.Kind, Resource: Cluster, Outcome: event.Outcome, Actor: key.actor}
	}
	t := l.tallies[key]
	if t == nil {
		t = new(fresh)
		l.tallies[key] = t
	}
	if t.admitted < limit.burst {
		t.admitted++
		return true
	}
	event.Count = t.summary.Count + 1
	t.summary = event
	return false
}

func (a Actor) sender() Actor { return Actor{Principal: a.Principal, Address: a.Address} }

// endPeriod returns the summaries. What was still being repeated gets no new burst,
// so a steady repeater costs one event in each period.
func (l *limiter) endPeriod() (summaries []Event) {
	clear(l.perActor)
	for key, t := range l.tallies {
		if t.summary.Count == 0 {
			delete(l.tallies, key)
			continue
		}
		summaries, t.summary = append(summaries, t.summary), Event{}
		if key.resource != "" {
			l.perActor[key.actor.sender()]++
		}
	}
	slices.SortFunc(summaries, func(a, b Event) int { return b.Count - a.Count })
	return summaries
}
