package packages

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const budgetMs = 150

// BenchmarkFirstRecord reports the median time from asking for a broker to the first acknowledged record. Each
// turn is a new test runner that has imported its libraries, and measures itself.
func BenchmarkFirstRecord(b *testing.B) {
	b.Run("python", func(b *testing.B) {
		withWheel(b).measure(b, "first_record.py", python, "-m", "pytest")
	})
	b.Run("node", func(b *testing.B) {
		withTarballs(b).measure(b, "first_record.mjs", "node")
	})
}

func (p *project) measure(b *testing.B, script string, runner ...string) {
	p.add(script)
	var times []float64
	for b.Loop() {
		p.run(append(runner, script)...)
		text, err := os.ReadFile(p.path("milliseconds"))
		require.NoError(b, err)
		ms, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		require.NoError(b, err)
		times = append(times, ms)
	}
	slices.Sort(times)
	median := times[len(times)/2]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median, "median-ms")
	b.ReportMetric(times[len(times)-1], "max-ms")
	if median >= budgetMs {
		b.Errorf("the median is %.0f ms, and the budget %d ms", median, budgetMs)
	}
}
