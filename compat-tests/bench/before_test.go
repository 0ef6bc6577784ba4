package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// before names an earlier build of Klamm, which takes turns with this one.
const before = "before"

var earlierBinary = flag.String("before", "", "fail on each row where Klamm is worse than the klamm binary at this absolute `PATH`")

const (
	// tolerated is how much worse than before a row may be.
	tolerated = 0.05
	// leastRounds is the fewest that can show a difference: five alike come by chance once in 32 runs.
	leastRounds = 5
	// chanceOfFalseAlarm is how often noise alone may fail a row that is just tolerable.
	chanceOfFalseAlarm = 0.05
)

// binaryOf returns the path of a Klamm's binary, which is empty for the checkout's.
func binaryOf(name string) string {
	if name == before {
		return *earlierBinary
	}
	return ""
}

// change is Klamm's figure over the earlier build's: the median of the rounds,
// and the bounds within which the true median lies.
type change struct{ low, median, high float64 }

// change bounds the median by the sign test, which assumes nothing about the noise.
func (r result) change() change {
	ratios := slices.Sorted(slices.Values(r.ratios(before)))
	rounds, ways, chance := len(ratios), 1.0, 1.0
	for range rounds {
		chance /= 2
	}
	// So many rounds at each end may be outliers.
	outliers := 0
	for total := chance; ; outliers++ {
		ways *= float64(rounds-outliers) / float64(outliers+1)
		if total += ways * chance; total > chanceOfFalseAlarm {
			break
		}
	}
	return change{ratios[outliers], median(ratios), ratios[rounds-1-outliers]}
}

func (r row) isTooBad(ratio float64) bool {
	if r.isRate() {
		return ratio < 1-tolerated
	}
	return ratio > 1+tolerated
}

func (r result) hasRegressed() bool {
	c := r.change()
	return r.isTooBad(c.low) && r.isTooBad(c.high)
}

// holdAgainstBefore prints how each row has changed, and fails on those that have regressed.
func holdAgainstBefore(t *testing.T, results []result) {
	if !chosen(before) {
		return
	}
	text := "\n| Workload | Unit | Klamm | Before | Klamm / before | Within | |\n|---|---|--:|--:|--:|--:|---|\n"
	var label string
	for _, r := range results {
		if r.label != "" {
			label = r.label
		}
		c, verdict := r.change(), ""
		switch {
		case r.hasRegressed():
			verdict = "**worse**"
			t.Errorf("%s, in %s: over %.0f%% worse than before", label, r.unit, 100*tolerated)
		case r.isTooBad(c.median):
			verdict = "perhaps worse; take more -rounds"
		}
		text += fmt.Sprintf("| %s | %s | %s | %s | %.3f | %.3f to %.3f | %s |\n",
			r.label, r.unit, figure(r.samples[klamm]), figure(r.samples[before]), c.median, c.low, c.high, verdict)
	}
	fmt.Println(text)
}

func TestOnlyAChangeBeyondTheNoiseIsARegression(t *testing.T) {
	measured := func(unit string, ratios ...float64) result {
		return result{row{unit: unit}, map[string][]float64{klamm: ratios, before: slices.Repeat([]float64{1}, len(ratios))}}
	}
	assert.True(t, measured("MB/s", 0.9, 0.94, 0.8, 0.9, 0.9).hasRegressed())
	assert.False(t, measured("MB/s", 0.9, 0.96, 0.8, 0.9, 0.9).hasRegressed())
	assert.False(t, measured("MB/s", 2, 2, 2, 2, 2).hasRegressed())
	assert.True(t, measured("CPU s/GB", 1.06, 2, 2, 2, 2).hasRegressed())
	assert.False(t, measured("CPU s/GB", 0.5, 0.5, 0.5, 0.5, 0.5).hasRegressed())
	// Three heads or fewer come in 1.8% of all 15 tosses, and four or fewer in 5.9%.
	require.Equal(t, change{4, 8, 12}, measured("ms", 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1).change())

	idle := result{row{unit: "% of a core"}, map[string][]float64{klamm: make([]float64, 5), before: make([]float64, 5)}}
	require.Equal(t, change{1, 1, 1}, idle.change())
}
