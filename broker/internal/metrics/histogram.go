// Package metrics holds the counters and histograms that the broker's parts add to as they
// work. Package web reads them when Prometheus scrapes.
//
// Zero values are ready for use, and every method may be called from any goroutine.
// The types are not those of Prometheus's client, whose histograms take one observation at a time:
// a socket write here stands for many replies, and must cost as one.
package metrics

import (
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/internal/stripe"
)

// bounds are the upper ends of the buckets.
var bounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second, 30 * time.Second,
}

// Histogram counts durations.
type Histogram struct {
	// sumMicros would overflow within weeks if it held nanoseconds.
	sumMicros atomic.Int64
	// The last bucket has no upper end.
	buckets [len(bounds) + 1]atomic.Uint64
}

// Observe counts so many things that each took the same time.
func (h *Histogram) Observe(took time.Duration, count int) {
	bucket := 0
	for bucket < len(bounds) && took > bounds[bucket] {
		bucket++
	}
	h.buckets[bucket].Add(uint64(count))
	h.sumMicros.Add((max(took, 0)*time.Duration(count) + time.Microsecond/2).Microseconds())
}

// StripedHistogram is a histogram for what many cores observe at once. A stripe exists from its first observation.
type StripedHistogram struct {
	stripes [stripe.Count]atomic.Pointer[paddedHistogram]
}

// paddedHistogram fills three cache lines.
type paddedHistogram struct {
	Histogram
	_ [40]byte
}

// Observe is [Histogram.Observe] in one stripe.
func (h *StripedHistogram) Observe(at stripe.Index, took time.Duration, count int) {
	slot := &h.stripes[at]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, new(paddedHistogram))
	}
	slot.Load().Observe(took, count)
}

// Sum adds the stripes up.
func (h *StripedHistogram) Sum() Distribution {
	// The empty one gives a histogram with no observations its buckets.
	used := []*Histogram{{}}
	for i := range h.stripes {
		if padded := h.stripes[i].Load(); padded != nil {
			used = append(used, &padded.Histogram)
		}
	}
	return Sum(used...)
}

// Distribution is a histogram at one moment, in Prometheus's form.
type Distribution struct {
	Count      uint64
	SumSeconds float64
	// AtMost maps a number of seconds to the observations that took no longer.
	AtMost map[float64]uint64
}

// Sum adds histograms up.
func Sum(histograms ...*Histogram) Distribution {
	sum := Distribution{AtMost: make(map[float64]uint64, len(bounds))}
	for _, h := range histograms {
		var count uint64
		for bucket, bound := range bounds {
			count += h.buckets[bucket].Load()
			sum.AtMost[bound.Seconds()] += count
		}
		sum.Count += count + h.buckets[len(bounds)].Load()
		sum.SumSeconds += float64(h.sumMicros.Load()) / 1e6
	}
	return sum
}
