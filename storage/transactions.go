package storage

import (
	"math"
	"slices"
)

// transactions tracks those that hold back the last stable offset.
type transactions struct {
	highWatermark int64
	// open holds the first offsets of the undecided ones, in order.
	open []int64
	// decided holds those whose marker is not yet below the high watermark. The
	// marker could still be truncated, and the next leader decide otherwise. Both
	// fields rise: one that began after another and ended before it is left out,
	// since it can never be the earliest.
	decided []decision
}

type decision struct{ FirstOffset, MarkerOffset int64 }

func (t *transactions) begin(firstOffset int64) {
	at, _ := slices.BinarySearch(t.open, firstOffset)
	t.open = slices.Insert(t.open, at, firstOffset)
}

func (t *transactions) end(firstOffset, markerOffset int64) {
	if at, found := slices.BinarySearch(t.open, firstOffset); found {
		t.open = slices.Delete(t.open, at, at+1)
	}
	if markerOffset < t.highWatermark {
		return
	}
	for len(t.decided) > 0 && t.decided[len(t.decided)-1].FirstOffset > firstOffset {
		t.decided = t.decided[:len(t.decided)-1]
	}
	t.decided = append(t.decided, decision{firstOffset, markerOffset})
}

func (t *transactions) setHighWatermark(offset int64) {
	t.highWatermark = offset
	for len(t.decided) > 0 && t.decided[0].MarkerOffset < offset {
		t.decided = t.decided[1:]
	}
}

func (t *transactions) firstOpen() int64 {
	if len(t.open) == 0 {
		return math.MaxInt64
	}
	return t.open[0]
}

func (t *transactions) lastStableOffset() int64 {
	stable := min(t.highWatermark, t.firstOpen())
	if len(t.decided) > 0 {
		return min(stable, t.decided[0].FirstOffset)
	}
	return stable
}
