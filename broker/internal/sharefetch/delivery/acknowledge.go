package delivery

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// What a member can say of an offset, numbered as on the wire.
const (
	// Gap is an offset that holds no record for the application.
	Gap int8 = iota
	Accept
	Release
	Reject
	Renew
)

// Acknowledgement is a member's verdict on a run of offsets: one for all, or one for each.
type Acknowledgement struct {
	First, Last int64
	Verdicts    []int8
}

// WellFormed reports whether acknowledgements are in order and each is complete.
func WellFormed(acknowledgements []Acknowledgement, renewing bool) bool {
	unknown := func(verdict int8) bool { return verdict < Gap || verdict > Renew || verdict == Renew && !renewing }
	previous := int64(-1)
	for _, a := range acknowledgements {
		count := int64(len(a.Verdicts))
		if a.First > a.Last || a.First < previous || count == 0 || count > 1 && a.Last-a.First != count-1 || slices.ContainsFunc(a.Verdicts, unknown) {
			return false
		}
		previous = a.Last
	}
	return true
}

// Acknowledge applies well-formed acknowledgements: all, or after an error none.
// Offsets below the start are passed over, since they may have been deleted
// while the member held them.
func (w *Window) Acknowledge(member string, acknowledgements []Acknowledgement, limits Limits, now time.Time) error {
	previous := int64(-1)
	for _, a := range acknowledgements {
		if a.Last < w.start {
			continue
		}
		if err := w.check(member, a, limits); err != nil {
			return err
		}
		if a.First == previous {
			return protocol.Errorf(kerr.InvalidRecordState, "offset %d is acknowledged twice", a.First)
		}
		previous = a.Last
	}
	for _, a := range acknowledgements {
		for first := max(a.First, w.start); first <= a.Last; {
			verdict, last := a.run(first)
			spans := w.between(first, last)
			for i := range spans {
				spans[i].judge(verdict, limits, now)
			}
			first = last + 1
		}
	}
	w.tidy()
	return nil
}

// run returns the verdict on an offset, and how far the same one goes on.
func (a Acknowledgement) run(first int64) (verdict int8, last int64) {
	if len(a.Verdicts) == 1 {
		return a.Verdicts[0], a.Last
	}
	verdict, last = a.Verdicts[first-a.First], first
	for last < a.Last && a.Verdicts[last+1-a.First] == verdict {
		last++
	}
	return verdict, last
}

func (w *Window) check(member string, a Acknowledgement, limits Limits) error {
	switch {
	case len(w.spans) == 0:
		return protocol.Errorf(kerr.InvalidRecordState, "no record of this partition is acquired")
	case a.Last >= w.end:
		return protocol.Errorf(kerr.InvalidRequest, "offset %d has never been delivered", a.Last)
	case !limits.MayRenew && slices.Contains(a.Verdicts, Renew):
		return protocol.Errorf(kerr.InvalidRecordState, "the group's share.renew.acknowledge.enable is false")
	}
	for _, s := range w.spans[w.find(a.First) : w.find(a.Last)+1] {
		if s.state != acquired || s.member != member {
			return protocol.Errorf(kerr.InvalidRecordState, "the member does not hold offset %d; its lock may have run out", max(s.first, a.First))
		}
	}
	return nil
}

func (s *span) judge(verdict int8, limits Limits, now time.Time) {
	switch verdict {
	case Accept:
		s.finish(acknowledged)
	case Release:
		s.release(limits)
	case Renew:
		s.deadline = now.Add(limits.LockDuration)
	case Reject:
		s.giveUp(limits)
		s.rejected = s.state == archiving
	case Gap:
		s.finish(archived)
	}
}

func (s *span) finish(final state) {
	s.fate = fate{state: final, deliveries: s.deliveries, unsaved: true}
}

func (s *span) release(limits Limits) {
	if s.deliveries >= limits.Deliveries {
		s.giveUp(limits)
	} else {
		s.fate = fate{state: available, deliveries: s.deliveries, cohort: s.cohort, unsaved: true}
	}
}

// ReleaseAll takes back all that a member holds.
func (w *Window) ReleaseAll(member string, limits Limits) {
	w.releaseIf(limits, func(s *span) bool { return s.member == member })
}

// Expire takes back the records whose lock has run out.
func (w *Window) Expire(limits Limits, now time.Time) {
	w.releaseIf(limits, func(s *span) bool { return !s.deadline.After(now) })
}

func (w *Window) releaseIf(limits Limits, due func(*span) bool) {
	for i := range w.spans {
		if s := &w.spans[i]; s.state == acquired && due(s) {
			s.release(limits)
		}
	}
	w.tidy()
}

// Deadline returns when the first lock runs out, if any is held.
func (w *Window) Deadline() (earliest time.Time, ok bool) {
	for _, s := range w.spans {
		if s.state == acquired && (!ok || s.deadline.Before(earliest)) {
			earliest, ok = s.deadline, true
		}
	}
	return earliest, ok
}
