package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/protocol"
)

// withoutCounting takes the latencies, the errors and the topics' counters out of Produce.
// A request that has no timing is not counted when its reply is written either.
var withoutCounting = []rig.Edit{
	{File: "broker/internal/server/connection.go", Old: "c.startTiming(overlaps)"},
	{File: "broker/internal/replica/append.go", Old: "p.countAppends(role, writes, now)"},
}

// TestMetrics sends the same batches to this build, and to one that does not count them.
func TestMetrics(t *testing.T) {
	servers := map[bool]*server{}
	for counts, binary := range map[bool]string{true: rig.BuildWith(t), false: rig.BuildWith(t, withoutCounting...)} {
		options := unsyncedOptions(1)
		options.Binary = binary
		servers[counts] = fromCluster(klamm, rig.StartKlamm(t, options))
	}
	var table registryTable
	for _, shape := range []struct {
		label             string
		records, perWrite int
	}{
		{"batches of 150 × 100 B", 150, 1},
		{"one record to a request, and one request to a write", 1, 1},
		{"one record to a request, and 32 requests to a write", 1, 32},
	} {
		load := newPayload(shape.records, 100, protocol.Builder{})
		without, with, ratio := alternate(func(counts bool, length time.Duration) (nanoseconds float64) {
			s := servers[counts]
			scoped(t, func(t *testing.T) {
				p, batches := dial(t, s.addrs[0]), 0
				request, check := encode(produceRequest(s.createTopic(t, 1), 0, load.batch)), risingOffsets(load)
				_, cpu := s.measure(t, func() {
					const step = 256
					for began := time.Now(); time.Since(began) < length; batches += step {
						require.NoError(t, p.exchange(request, step, shape.perWrite, inFlight, check))
					}
				})
				nanoseconds = float64(cpu) / float64(batches*load.records)
			})
			s.settle(t)
			return nanoseconds
		})
		table.add(t, "Produce with metrics, beside none: "+shape.label, "CPU ns/record", without, with, ratio, "≤ 1.02", ratio <= 1.02)
	}
	fmt.Printf("\n| Workload | Unit | Measured | Beside | Result | Target |\n|---|---|--:|--:|--:|--:|\n%s\n", &table)
}
