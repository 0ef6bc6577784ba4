package bench

import (
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// row is one figure of a workload. One without a label goes with the row above.
type row struct {
	label, unit string
	// ofFloor and ofKafka are the targets for Klamm's figure over theirs: a least
	// value for a rate, a greatest for anything else, and 0 for none.
	ofFloor, ofKafka float64
	// atMost, unless it is 0, is the target for a figure that is a ratio already.
	atMost float64
}

func (r row) isRate() bool { return strings.HasSuffix(r.unit, "/s") }

// result holds a row's figure from each round, by server.
type result struct {
	row
	samples map[string][]float64
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// figure shows the median and, as its spread, half the interquartile range.
func figure(samples []float64) string {
	if len(samples) == 0 {
		return ""
	}
	sorted := slices.Sorted(slices.Values(samples))
	spread := (sorted[len(sorted)*3/4] - sorted[len(sorted)/4]) / 2
	return fmt.Sprintf("%s ±%.0f%%", threeDigits(median(samples)), 100*spread/median(samples))
}

func threeDigits(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// ratio returns the median of Klamm's figure over another server's in the same round, or 0.
func (r result) ratio(other string) float64 {
	if len(r.samples[klamm]) == 0 || len(r.samples[other]) == 0 {
		return 0
	}
	return median(r.ratios(other))
}

func (r result) ratios(other string) (ratios []float64) {
	for round, ours := range r.samples[klamm] {
		if theirs := r.samples[other][round]; ours == theirs {
			ratios = append(ratios, 1) // also where both are 0, as idle CPU can be
		} else {
			ratios = append(ratios, ours/theirs)
		}
	}
	return ratios
}

func (r result) verdict(other string, target float64) string {
	return r.judge(r.ratio(other), target, other == kfake)
}

const missed = "misses"

// judge shows a ratio with its target. If quiet is set, it shows a target only if it is missed.
func (r result) judge(ratio, target float64, quiet bool) string {
	switch {
	case ratio == 0:
		return ""
	case target == 0 || quiet && r.isRate() == (ratio > 1):
		return threeDigits(ratio)
	case r.isRate() && ratio >= target:
		return fmt.Sprintf("%s (≥ %g)", threeDigits(ratio), target)
	case !r.isRate() && ratio <= target:
		return fmt.Sprintf("%s (≤ %g)", threeDigits(ratio), target)
	}
	return fmt.Sprintf("**%s (%s %g)**", threeDigits(ratio), missed, target)
}

func (r result) ownVerdict() string {
	if r.atMost == 0 || len(r.samples[klamm]) == 0 {
		return figure(r.samples[klamm])
	}
	return r.judge(median(r.samples[klamm]), r.atMost, false)
}

func (r result) holdToTargets(t *testing.T) {
	for _, verdict := range []string{r.ownVerdict(), r.verdict(floor, r.ofFloor), r.verdict(kafka, r.ofKafka)} {
		assert.NotContains(t, verdict, missed, "%s (%s)", r.label, r.unit)
	}
}

func table(results []result) string {
	text := "\n| Workload | Unit | Klamm | Floor | Kafka | kfake | Klamm / floor | Klamm / Kafka | Klamm / kfake |\n|---|---|--:|--:|--:|--:|--:|--:|--:|\n"
	for _, r := range results {
		cells := []string{r.label, r.unit, r.ownVerdict()}
		for _, name := range everyone[1:] {
			cells = append(cells, figure(r.samples[name]))
		}
		text += "| " + strings.Join(append(cells, r.verdict(floor, r.ofFloor), r.verdict(kafka, r.ofKafka), r.verdict(kfake, 1)), " | ") + " |\n"
	}
	return text + "\n"
}

// writeChart draws how many times better than Kafka Klamm is at each row with a target.
func writeChart(t *testing.T, path string, results []result) {
	const origin, perDecade, lineHeight = 400.0, 150.0, 26
	var bars strings.Builder
	y := 40
	for _, r := range results {
		times := r.ratio(kafka)
		if r.ofKafka == 0 || times == 0 {
			continue
		}
		if !r.isRate() {
			times = 1 / times
		}
		end := origin + perDecade*math.Log10(times)
		fmt.Fprintf(&bars, `<text x="12" y="%d">%s <tspan fill="#6b7280">(%s)</tspan></text>`+"\n", y+14, html.EscapeString(r.label), r.unit)
		fmt.Fprintf(&bars, `<rect x="%.0f" y="%d" width="%.0f" height="18" rx="2" fill="#0f766e"/>`+"\n", min(origin, end), y, max(math.Abs(end-origin), 1))
		fmt.Fprintf(&bars, `<text x="%.0f" y="%d" font-weight="600">%.1f×</text>`+"\n", max(origin, end)+6, y+14, times)
		y += lineHeight
	}
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 %d" font-family="system-ui, sans-serif" font-size="13" fill="#111827">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="22" font-weight="600">How many times better than Apache Kafka 4.4 (logarithmic scale)</text>
<path d="M%.0f 34V%d" stroke="#6b7280"/>
%s</svg>
`, y+8, origin, y, bars.String())
	require.NoError(t, os.WriteFile(path, []byte(svg), 0o644))
}
