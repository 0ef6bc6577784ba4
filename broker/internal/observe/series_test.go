package observe

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const second = time.Second

func TestSeriesIsReadBetweenItsPoints(t *testing.T) {
	s := Series{{10 * second, 0}, {6 * second, 400}, {4 * second, 400}, {3 * second, 500}, {0, 500}}
	require.EqualValues(t, 0, s.At(time.Hour))
	require.EqualValues(t, 200, s.At(8*second))
	require.EqualValues(t, 500, s.At(0))
	require.InDelta(t, 20, s.Rate(5*second), 0.01)
	require.InDelta(t, 50, s.Rate(time.Hour), 0.01, "over as much as is known")
	require.Equal(t, 3*second, s.Still())
	require.Equal(t, s[:3], s.Before())
	require.Nil(t, s[3:].Before())

	for value, want := range map[int64]time.Duration{199: 8 * second, 399: 6 * second, 449: 3500 * time.Millisecond, 500: 0} {
		age, exact := s.Passed(value)
		require.True(t, exact)
		require.Equal(t, want, age, value)
	}
	age, exact := s[1:].Passed(7)
	require.False(t, exact)
	require.Equal(t, 6*second, age)
}

func TestHistoryKeepsAQuietSpellLevel(t *testing.T) {
	var h History
	for at := range 60 {
		h.Add(time.Duration(at)*second, 5)
	}
	require.Len(t, h, 1)
	require.Equal(t, Series{{60 * second, 5}, {second, 5}, {0, 9}}, h.Series(60*second, 9))
	require.Len(t, h, 1, "reading changes nothing")
}

func TestHistoryIsBoundedAndExactOfLate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h History
	values := []int64{0}
	for at := 1; at < 7200; at++ {
		now, value := time.Duration(at)*second, values[at-1]
		if at/50%3 != 0 && random.IntN(5) > 0 {
			value += random.Int64N(1000)
		}
		values = append(values, value)
		h.Add(now, value)
		require.LessOrEqual(t, len(h), maxSamples)

		s := h.Series(now, value)
		for age := range min(at, int(fullDetailAge/second)) {
			if got := s.At(time.Duration(age) * second); got != values[at-age] {
				t.Fatalf("at %d s, the value of %d s ago is %d, not %d", at, age, got, values[at-age])
			}
		}
		require.GreaterOrEqual(t, s.Span(), min(now-second, maxAge))
		require.Less(t, s.Span(), 2*maxAge)
	}
}

func TestALogLevelsOffOnlyASegmentBeyondItsRetention(t *testing.T) {
	const week = 7 * 24 * 3600 * 1000
	require.InDelta(t, 1e9+1e6, retention{ms: week, bytes: 1e6, segmentBytes: 1e9, segmentMs: week}.ceiling(1e5), 1)
	require.InDelta(t, 6e6+1e6, retention{ms: 60_000, bytes: -1, segmentBytes: 1e9, segmentMs: 10_000}.ceiling(1e5), 1)
	require.Greater(t, retention{ms: -1, bytes: -1, segmentBytes: 1e9, segmentMs: week}.ceiling(1), 1e18)
}
