package producers

import (
	"math"
	"slices"
)

// Transactions tracks those that hold back the last stable offset.
type Transactions struct {
	HighWatermark int64
	// open holds the first offsets of the undecided ones, in order.
	open []int64
	// Decided holds those whose marker is not yet below the high watermark. The
	// marker could still be truncated, and the next leader decide otherwise. Both
	// fields rise: one that began after another and ended before it is left out,
	// since it can never be the earliest.
	Decided []Decision
}

// Decision is a transaction whose marker is in the log.
type Decision struct{ FirstOffset, MarkerOffset int64 }

func (t *Transactions) begin(firstOffset int64) {
	at, _ := slices.BinarySearch(t.open, firstOffset)
	t.open = slices.Insert(t.open, at, firstOffset)
}

func (t *Transactions) end(firstOffset, markerOffset int64) {
	if at, found := slices.BinarySearch(t.open, firstOffset); found {
		t.open = slices.Delete(t.open, at, at+1)
	}
	if markerOffset < t.HighWatermark {
		return
	}
	for len(t.Decided) > 0 && t.Decided[len(t.Decided)-1].FirstOffset > firstOffset {
		t.Decided = t.Decided[:len(t.Decided)-1]
	}
	t.Decided = append(t.Decided, Decision{firstOffset, markerOffset})
}

// SetHighWatermark forgets the decisions whose markers are below offset.
func (t *Transactions) SetHighWatermark(offset int64) {
	t.HighWatermark = offset
	for len(t.Decided) > 0 && t.Decided[0].MarkerOffset < offset {
		t.Decided = t.Decided[1:]
	}
}

// FirstOpen returns where the earliest undecided transaction began, or math.MaxInt64.
func (t *Transactions) FirstOpen() int64 {
	if len(t.open) == 0 {
		return math.MaxInt64
	}
	return t.open[0]
}

// LastStableOffset returns the offset below which every transaction's outcome is final.
func (t *Transactions) LastStableOffset() int64 {
	stable := min(t.HighWatermark, t.FirstOpen())
	if len(t.Decided) > 0 {
		return min(stable, t.Decided[0].FirstOffset)
	}
	return stable
}

// OpenCount counts the undecided transactions.
func (t *Transactions) OpenCount() int { return len(t.open) }

// AnyOpen reports whether a transaction is undecided.
func (t *Transactions) AnyOpen() bool { return len(t.open) > 0 }
