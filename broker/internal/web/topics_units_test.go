package web

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTimesAndSizesAreReadWithTheirUnits(t *testing.T) {
	for name, cases := range map[string]map[string]string{
		"retention.ms":    {"1d": "86400000", " 1.5 Days ": "129600000", "1h30m": "5400000", "2w": "1209600000", "-1": "-1", "250": "250", "7\u00a0days": "604800000"},
		"retention.bytes": {"10 GB": "10000000000", "10gb": "10000000000", "4.35 MB": "4350000", "64 MiB": "67108864", "12 bytes": "12"},
		"cleanup.policy":  {"1d": "1d"},
	} {
		for given, want := range cases {
			value, err := plainValue(name, given)
			require.NoError(t, err, given)
			require.Equal(t, want, value, given)
		}
	}
}

func TestAnAmountThatCouldBeMisreadIsRefused(t *testing.T) {
	for name, values := range map[string][]string{
		"retention.ms":    {"", "1M", "1 month", "1y", "1,5d", "1.5", "-1d", "1d 12", "10 GB", "1e3", "d"},
		"retention.bytes": {"1,5 GB", "1,000", "1d", "GB", "-1 GB"},
	} {
		for _, given := range values {
			_, err := plainValue(name, given)
			require.ErrorContains(t, err, name+" must be", given)
		}
	}
}

func TestATimeInWordsReadsBackAsTheSameTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 26))
	for range 1000 {
		ms := strconv.FormatInt(random.Int64N(1<<random.IntN(62)), 10)
		back, err := plainValue("segment.ms", meaningOf("segment.ms", ms))
		require.NoError(t, err)
		require.Equal(t, ms, back)
	}
	require.Equal(t, "1 day 12 hours", meaningOf("retention.ms", "129600000"))
	require.Equal(t, "no limit", meaningOf("retention.ms", "-1"))
	require.Equal(t, "10 GB", meaningOf("retention.bytes", "10000000000"))
}
