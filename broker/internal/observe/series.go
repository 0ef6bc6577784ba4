package observe

import (
	"slices"
	"sort"
	"time"
)

const (
	// Window is how long something must last to count. With the sampling interval
	// it comes to under 15 seconds, and it spans two of a client's usual commits.
	Window = 12 * time.Second

	sampleInterval = time.Second
	// A history keeps every sample for a while, and ever fewer after that.
	fullDetailAge = 20 * time.Second
	maxAge        = 15 * time.Minute
	maxSamples    = 64
)

// Point is a value, and how long ago it held.
type Point struct {
	Age   time.Duration
	Value int64
}

// Series is the course of a value, oldest first, with straight lines between
// the points. It is never empty, and its last point is the present.
type Series []Point

// Now returns the present value.
func (s Series) Now() int64 { return s[len(s)-1].Value }

// Span returns how far back the series reaches.
func (s Series) Span() time.Duration { return s[0].Age }

// At returns the value at an age, or the oldest one known. Of points with the
// same age, which a coarse clock can give, the last counts.
func (s Series) At(age time.Duration) int64 {
	next := sort.Search(len(s), func(i int) bool { return s[i].Age < age })
	if next == 0 || next == len(s) {
		return s[min(next, len(s)-1)].Value
	}
	from, to := s[next-1], s[next]
	return from.Value + int64(float64(to.Value-from.Value)*float64(from.Age-age)/float64(from.Age-to.Age))
}

// Rate returns the change per second over a period, or as much of it as is known.
func (s Series) Rate(period time.Duration) float64 {
	return float64(s.Now()-s.At(period)) / max(min(period, s.Span()), sampleInterval).Seconds()
}

// SteadyRate returns the change per second in the slowest third of the window, so that a burst counts for nothing.
func (s Series) SteadyRate() float64 {
	const third = Window / 3
	return float64(min(s.Now()-s.At(third), s.At(third)-s.At(2*third), s.At(2*third)-s.At(Window))) / third.Seconds()
}

// Still returns for how long the value has been seen not to change.
func (s Series) Still() time.Duration { return s[s.lastChange()].Age }

// Before returns the series as it was just before its last change, with the ages
// that its points have now, or nil if it has never changed.
func (s Series) Before() Series {
	if first := s.lastChange(); first > 0 {
		return s[:first]
	}
	return nil
}

// lastChange returns the first of the points at the end that have the present value.
func (s Series) lastChange() int {
	first := len(s) - 1
	for first > 0 && s[first-1].Value == s.Now() {
		first--
	}
	return first
}

// Passed returns how long ago a rising series went above a value. If that was
// before it began, the age is only a lower bound and exact is false.
func (s Series) Passed(value int64) (age time.Duration, exact bool) {
	next := slices.IndexFunc(s, func(p Point) bool { return p.Value > value })
	if next <= 0 {
		return s[(next+len(s))%len(s)].Age, next < 0
	}
	from, to := s[next-1], s[next]
	return from.Age - time.Duration(float64(from.Age-to.Age)*float64(value+1-from.Value)/float64(to.Value-from.Value)), true
}

// History records a value as it is sampled. Its times count from the observer's start.
type History []sample

type sample struct {
	at    time.Duration
	value int64
}

// Add notes a sample. One that repeats the last costs nothing.
func (h *History) Add(now time.Duration, value int64) {
	if count := len(*h); count > 0 {
		last := (*h)[count-1]
		if last.value == value {
			return
		}
		// The line stays level until the sample before this one.
		if held := now - sampleInterval; held-last.at > sampleInterval/2 {
			*h = append(*h, sample{held, last.value})
		}
	}
	h.push(now, value)
}

// push notes a sample, with nothing known of the time since the last.
func (h *History) push(now time.Duration, value int64) {
	*h = append(*h, sample{now, value})
	for len(*h) > maxSamples || len(*h) > 2 && now-(*h)[1].at > maxAge {
		h.thin(now)
	}
}

// thin drops the sample that says least: one that is too old, or else the one
// whose neighbours are closest for its age.
func (h *History) thin(now time.Duration) {
	samples, drop := *h, 0
	if now-samples[1].at <= maxAge {
		least := 0.0
		for i := 1; i < len(samples)-1 && now-samples[i].at > fullDetailAge; i++ {
			if gap := float64(samples[i+1].at-samples[i-1].at) / float64(now-samples[i].at); drop == 0 || gap < least {
				drop, least = i, gap
			}
		}
	}
	*h = slices.Delete(samples, drop, drop+1)
}

// Series returns the history up to the present value.
func (h History) Series(now time.Duration, value int64) Series {
	h = slices.Clone(h)
	h.Add(now, value)
	s := make(Series, 0, len(h)+1)
	for _, sample := range h {
		s = append(s, Point{now - sample.at, sample.value})
	}
	if s[len(s)-1].Age > 0 {
		s = append(s, Point{0, value})
	}
	return s
}
