// Package delivery holds the rules of one share-partition: which records are
// out with whom, which come next, and when the group is done with them. It is a
// pure state machine, with no clock, no lock and no I/O.
//
// A record is available, then acquired by one member until a deadline, and then
// acknowledged, archived, or available again. Being acquired is never saved, so
// a new leader offers those records again, with the count that they had before.
package delivery

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/klamm/klamm/coordinator/sharestate"
)

// state is what has become of a record, numbered as Kafka stores it.
type state int8

const (
	available    state = 0
	acquired     state = 1
	acknowledged state = 2
	// archiving records have been given up, and wait for their dead letters to be written.
	archiving state = 3
	// archived records were rejected, delivered too often, or are not there to deliver.
	archived state = 4
)

func (s state) isFinal() bool { return s == acknowledged || s == archived }

// Limits are a group's settings.
type Limits struct {
	// Deliveries is how often a record is handed out.
	Deliveries int16
	// Locks bounds how far beyond the start offset records are handed out.
	Locks        int64
	LockDuration time.Duration
	MayRenew     bool
	// DeadLetters has records that are given up wait for [Window.Archive].
	DeadLetters bool
}

// span is a run of offsets that have fared alike.
type span struct {
	first, last int64
	fate
}

type fate struct {
	state      state
	deliveries int16
	// unsaved says that [Window.Changes] has yet to report the span.
	unsaved bool
	// rejected says that a member gave the records up, and not the limit on deliveries.
	rejected bool
	// cohort is how many records were first handed out together with these.
	cohort int64
	// member and deadline are set while the span is acquired.
	member   string
	deadline time.Time
}

func (s *span) size() int64 { return s.last - s.first + 1 }

// Window is a share-partition's records in flight.
type Window struct {
	// The group is done with all below start, and has seen nothing from end on.
	start, end int64
	// spans cover start to end, in order. Between calls the first is not final.
	spans      []span
	savedStart int64
}

// Restore returns the window that was saved. If that has no start offset yet,
// the caller gives it one with [Window.SkipTo].
func Restore(saved sharestate.Progress) *Window {
	w := &Window{start: saved.StartOffset, end: saved.StartOffset, savedStart: saved.StartOffset}
	for _, b := range saved.Batches {
		if b.LastOffset < w.end {
			continue
		}
		w.extend(b.FirstOffset-1, fate{})
		restored := fate{state: state(b.DeliveryState), deliveries: b.DeliveryCount}
		if !restored.state.isFinal() && restored.state != archiving {
			restored.state, restored.cohort = available, b.LastOffset-b.FirstOffset+1
		}
		w.extend(b.LastOffset, restored)
	}
	w.tidy()
	return w
}

// Start returns the first offset that the group is not done with.
func (w *Window) Start() int64 { return w.start }

// SkipTo gives up all that lies below an offset, as when the log no longer holds it.
func (w *Window) SkipTo(offset int64) {
	if offset > w.start {
		gone := w.cut(offset)
		w.spans = slices.Delete(w.spans, 0, gone)
		w.start, w.end = offset, max(w.end, offset)
		w.tidy()
	}
}

// Changes returns what must be saved since the last call, if anything must.
func (w *Window) Changes() (changes sharestate.Progress, changed bool) {
	var complete int64
	for i := range w.spans {
		s := &w.spans[i]
		if s.state.isFinal() {
			complete += s.size()
		}
		if !s.unsaved {
			continue
		}
		batch := sharestate.Batch{FirstOffset: s.first, LastOffset: s.last, DeliveryState: int8(s.state), DeliveryCount: s.deliveries}
		if s.state == acquired { // again, since it came back
			batch.DeliveryState, batch.DeliveryCount = int8(available), s.deliveries-1
		}
		changes.Batches, s.unsaved = append(changes.Batches, batch), false
	}
	changes.StartOffset, changes.DeliveryCompleteCount = w.start, int32(min(complete, math.MaxInt32))
	changed, w.savedStart = len(changes.Batches) > 0 || w.start != w.savedStart, w.start
	return changes, changed
}

// extend has the window reach last, if it does not yet.
func (w *Window) extend(last int64, f fate) {
	if last >= w.end {
		w.spans, w.end = append(w.spans, span{w.end, last, f}), last+1
	}
}

// find returns the index of the first span that reaches an offset.
func (w *Window) find(offset int64) int {
	return sort.Search(len(w.spans), func(i int) bool { return w.spans[i].last >= offset })
}

// cut is find, having split the span that would begin before the offset.
func (w *Window) cut(offset int64) int {
	i := w.find(offset)
	if i == len(w.spans) || w.spans[i].first >= offset {
		return i
	}
	w.spans = slices.Insert(w.spans, i, w.spans[i])
	w.spans[i].last, w.spans[i+1].first = offset-1, offset
	return i + 1
}

// between returns the spans from first to last, cut to fit, to be changed in place.
func (w *Window) between(first, last int64) []span {
	from := w.cut(first)
	to := w.cut(last + 1)
	return w.spans[from:to]
}

// tidy moves the start past what is final, and joins the spans that are alike.
func (w *Window) tidy() {
	kept := w.spans[:0]
	for _, s := range w.spans {
		switch last := len(kept) - 1; {
		case last < 0 && s.state.isFinal():
			w.start = s.last + 1
		case last >= 0 && kept[last].fate == s.fate:
			kept[last].last = s.last
		default:
			kept = append(kept, s)
		}
	}
	clear(w.spans[len(kept):])
	w.spans = kept
}
