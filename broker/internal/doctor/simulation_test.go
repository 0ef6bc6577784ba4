package doctor

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/observe"
)

const (
	tick          = 100 * time.Millisecond
	ticksASecond  = int(time.Second / tick)
	ticksACommit  = int(commitInterval / tick)
	causeTimeTick = 15 * ticksASecond
)

// workload says how many records arrive, and how many could be handled, in a tick.
type workload func(at int) (produced, capacity int64)

// simulate runs a member that commits every five seconds, from a phase on, and
// reports what a doctor that samples once a second finds, at times between samples.
func simulate(t *testing.T, phase, ticks int, load workload, visit func(at int, findings []Finding)) {
	var end, handled, committed int64
	var ends, commits []int64
	advanced, quiet := 0, 0
	series := func(samples []int64, at int, now int64) (s observe.Series) {
		for i, value := range samples {
			if age := at - i*ticksASecond; age > 0 {
				s = append(s, observe.Point{Age: time.Duration(age) * tick, Value: value})
			}
		}
		return append(s, observe.Point{Value: now})
	}
	for at := range ticks {
		produced, capacity := load(at)
		if end += produced; handled < end && capacity > 0 {
			handled, advanced = min(end, handled+capacity), at
		}
		if at%ticksACommit == phase && committed < handled {
			committed, quiet = handled, at
		}
		if at%ticksASecond == 0 {
			ends, commits = append(ends, end), append(commits, committed)
		}
		if at%7 != 0 {
			continue
		}
		p := newPatient()
		p.partition.HighWatermark, p.partition.LastStable = series(ends, at, end), end
		p.group.Commits[0].Offset, p.group.Quiet = series(commits, at, committed), time.Duration(at-quiet)*tick
		p.reader.Offset, p.reader.Began, p.reader.Advanced = handled, time.Duration(at)*tick, time.Duration(at-advanced)*tick
		if capacity == 0 {
			p.reader.Fetched = p.reader.Advanced
		}
		visit(at, Examine(t.Context(), p.Case).Findings)
	}
}

func TestHealthyWorkloadsGiveNoFindingAtAnyPhase(t *testing.T) {
	for phase := range ticksACommit {
		random := rand.New(rand.NewPCG(9, uint64(phase)))
		rate, period, length := 1+random.Int64N(500), 20+random.IntN(300), 1+random.IntN(20)
		burst := func(at int) int64 {
			if at%period < length {
				return rate * int64(period/length)
			}
			return 0
		}
		for name, load := range map[string]workload{
			"steady":             func(int) (int64, int64) { return rate, 2 * rate },
			"uneven":             func(int) (int64, int64) { return random.Int64N(2 * rate), 2 * rate },
			"sparse":             func(int) (int64, int64) { return random.Int64N(100) / 99, 1 },
			"ramping":            func(at int) (int64, int64) { return int64(at), 1e6 },
			"bursty":             func(at int) (int64, int64) { return burst(at), 1e9 },
			"bursty and drained": func(at int) (int64, int64) { return burst(at) + rate/10, 3 * rate },
		} {
			simulate(t, phase, 80*ticksASecond, load, func(at int, findings []Finding) {
				if len(findings) > 0 {
					t.Fatalf("%s, phase %d, rate %d, %d ticks in %d, at tick %d: %+v", name, phase, rate, length, period, at, findings)
				}
			})
		}
	}
}

func TestACauseIsFoundWithinFifteenSecondsAtAnyPhase(t *testing.T) {
	for phase := range ticksACommit {
		onset := 20*ticksASecond + phase*3%ticksASecond
		for capacity, kind := range map[int64]Kind{0: StuckPartition, 2: FallingBehind, 5: FallingBehind, 7: FallingBehind} {
			load := func(at int) (int64, int64) {
				if at < onset {
					return 10, 20
				}
				return 10, capacity
			}
			simulate(t, phase, onset+2*causeTimeTick, load, func(at int, findings []Finding) {
				when := fmt.Sprintf("capacity %d, phase %d, %d ticks after the onset", capacity, phase, at-onset)
				if len(findings) > 0 || at >= onset+causeTimeTick {
					require.Len(t, findings, 1, when)
					require.Equal(t, kind, findings[0].Kind, when)
				}
			})
		}
	}
}
