package soak

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	periods          = 8
	samplesPerPeriod = 9
	megabyte         = 1 << 20
)

// gauges are what must level off. Each may rise by its slack, which covers the
// visitors that happen to be there and the collector's moods.
var gauges = [...]struct {
	name, metric string
	unit, slack  float64
}{
	{"resident MB", "process_resident_memory_bytes", megabyte, 4},
	{"live heap MB", "go_gc_heap_live_bytes", megabyte, 1},
	{"goroutines", "go_goroutines", 1, 20},
	{"open files", "process_open_fds", 1, 20},
}

// sample has a value for each gauge.
type sample [len(gauges)]float64

func (s sample) String() (text string) {
	for i, g := range gauges {
		text += fmt.Sprintf("%7.1f %s", s[i], g.name)
	}
	return text
}

// chart is one broker's samples, in order.
type chart []sample

func (c chart) period(number int) chart {
	return c[(number-1)*samplesPerPeriod : number*samplesPerPeriod]
}

func (c chart) medians() (medians sample) {
	for i := range gauges {
		var values []float64
		for _, s := range c {
			values = append(values, s[i])
		}
		slices.Sort(values)
		medians[i] = values[len(values)/2]
	}
	return medians
}

// climbing describes each gauge whose last quarter lies above its third.
func (c chart) climbing() (complaints []string) {
	quarter := len(c) / 4
	third, last := c[2*quarter:3*quarter].medians(), c[3*quarter:].medians()
	for i, g := range gauges {
		if last[i] > third[i]+g.slack {
			complaints = append(complaints, fmt.Sprintf("%s: %.1f, then %.1f", g.name, third[i], last[i]))
		}
	}
	return complaints
}

func (b broker) get(t *testing.T, path string) []byte {
	response, err := (&http.Client{Timeout: rig.Patience}).Get(b.url + path)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %.200s", path, body)
	return body
}

func (b broker) sample(t *testing.T) (s sample) {
	page := string(b.get(t, "/metrics"))
	for i, g := range gauges {
		_, rest, _ := strings.Cut(page, "\n"+g.metric+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err, g.metric)
		s[i] = value / g.unit
	}
	return s
}

func (b broker) saveProfiles(t *testing.T, dir string, period int) {
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for _, kind := range []string{"heap", "goroutine"} {
		name := fmt.Sprintf("broker-%d-period-%d-%s.prof", b.ID, period, kind)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), b.get(t, "/debug/pprof/"+kind), 0o644))
	}
}

func TestALeakClimbsAndWarmingUpOrASpikeDoesNot(t *testing.T) {
	var c chart
	for i := range periods * samplesPerPeriod {
		warming, spiking, leaking := float64(min(i, periods*samplesPerPeriod/2)), 5.0, float64(2*i)
		if i%5 == 0 {
			spiking = float64(100 * i)
		}
		c = append(c, sample{warming, spiking, leaking, 50})
	}
	require.Equal(t, []string{"goroutines: 90.0, then 126.0"}, c.climbing())
}
