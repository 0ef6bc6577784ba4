package bench

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klamm/klamm/protocol"
)

const klamm, floor, kafka, kfake = "klamm", "floor", "kafka", "kfake"

var (
	rounds = flag.Int("rounds", 5, "how many turns each server takes at each workload")
	only   = flag.String("only", "klamm,floor,kafka,kfake", "the servers to measure")
	chart  = flag.String("chart", "", "write a chart of the ratios to Kafka to this SVG file")

	everyone = []string{klamm, floor, kafka, kfake}
	brokers  = []string{klamm, kafka, kfake}
	rivals   = []string{klamm, kafka}
)

func chosen(name string) bool {
	if name == before {
		return *earlierBinary != ""
	}
	return isListed(name)
}

func isListed(name string) bool { return slices.Contains(strings.Split(*only, ","), name) }

type workload struct {
	name    string
	servers []string
	turn    turn
	rows    []row
	// maxRounds and maxWarmUps, if set, cap the turns of a slow workload.
	maxRounds, maxWarmUps int
	// brief gives three times the rounds to a workload whose turns are short and uneven.
	brief bool
	// cold leaves out the warm-up, as for a turn that starts a server of its own.
	cold bool
}

// Each list of workloads shares its servers, so that Kafka's JVM stays warm.
var lone = []workload{
	{name: "large", servers: everyone, brief: true, turn: produceAndFetch(1000, 1000, protocol.Uncompressed, 500), rows: []row{
		{label: "Produce, 1 KB records in 1 MB batches", unit: "CPU s/GB", ofFloor: 1.25, ofKafka: 0.6},
		{unit: "MB/s"},
		{label: "Fetch of the same", unit: "CPU s/GB", ofFloor: 1.05, ofKafka: 1},
		{unit: "MB/s"},
	}},
	{name: "small", servers: everyone, brief: true, turn: produceAndFetch(150, 100, protocol.Uncompressed, 15_000), rows: []row{
		{label: "Produce, 100 B records in 16 KB batches", unit: "CPU s/GB", ofFloor: 1.4, ofKafka: 0.5},
		{unit: "MB/s"},
		{label: "Fetch of the same", unit: "CPU s/GB", ofFloor: 1.1},
		{unit: "MB/s"},
	}},
	{name: "lz4", servers: everyone, turn: produceAndFetch(150, 100, protocol.LZ4, 15_000), rows: []row{
		{label: "The same with lz4", unit: "CPU s/GB", ofKafka: 0.5},
		{unit: "MB/s"},
	}},
	{name: "requests", servers: everyone, turn: oneRecordRequests(50_000, 32, 4), rows: []row{
		{label: "One-record requests, pipelined", unit: "requests/s", ofFloor: 0.67, ofKafka: 3},
		{unit: "CPU µs each"},
	}},
	{name: "single", servers: everyone, brief: true, turn: oneRecordRequests(20_000, 1, inFlight), rows: []row{
		{label: "The same, each in a write of its own, 5 in flight", unit: "requests/s"},
		{unit: "CPU µs each", ofFloor: 1.1},
	}},
	{name: "lockstep", servers: everyone, turn: oneRecordRequests(10_000, 1, 1), rows: []row{
		{label: "The same, one at a time", unit: "requests/s"},
		{unit: "CPU µs each"},
	}},
	{name: "latency", servers: everyone, brief: true, turn: produceToConsume, rows: []row{
		{label: "Produce to consume at 1,000 records/s, p50", unit: "µs", ofFloor: 1.15},
		{label: "Produce to consume at 1,000 records/s, p99", unit: "µs", ofKafka: 0.5},
	}},
	{name: "commits", servers: brokers, turn: commitOffsets, rows: []row{{label: "Offset commits, 16 groups", unit: "commits/s", ofKafka: 2}}},
	{name: "transactions", servers: brokers, brief: true, turn: transact, rows: []row{{label: "Transactions, 16 producers", unit: "transactions/s", ofKafka: 2}}},
	{name: "kgo", servers: brokers, turn: franzGo, maxRounds: 3, maxWarmUps: 3, rows: []row{
		{label: "kgo produces 1 KB records", unit: "CPU s/GB"}, {unit: "MB/s"},
		{label: "kgo consumes them", unit: "CPU s/GB"}, {unit: "MB/s"},
	}},
	{name: "java", servers: brokers, turn: javaPerfTests, maxWarmUps: 1, rows: []row{
		{label: "Kafka's producer perf test, 1 KB records", unit: "CPU s/GB"}, {unit: "MB/s"},
		{label: "Kafka's consumer perf test", unit: "CPU s/GB"}, {unit: "MB/s"},
	}},
}

var durable = []workload{{name: "flush", servers: everyone, turn: flushEveryRecord, rows: []row{
	{label: "flush.messages=1, 16 producers", unit: "records/s", ofKafka: 2},
}}}

var replicated = []workload{{name: "replicated", servers: rivals, turn: replicate, rows: []row{
	{label: "Three brokers, acks=all, 16 KB batches", unit: "MB/s", ofKafka: 1.5},
	{unit: "CPU s/GB"},
}}, {name: "factor", servers: []string{klamm}, brief: true, turn: replicationFactor, rows: []row{
	{label: "kgo's CPU per GB with three replicas, over that with one", unit: "times", atMost: 3.5},
}}}

var encrypted = []workload{{name: "large", servers: rivals, brief: true, turn: produceAndFetch(1000, 1000, protocol.Uncompressed, 300), rows: []row{
	{label: "Produce over TLS, 1 MB batches", unit: "CPU s/GB", ofKafka: 0.35},
	{unit: "MB/s"},
	{label: "Fetch over TLS", unit: "CPU s/GB", ofKafka: 0.35},
	{unit: "MB/s"},
}}}

var fresh = []workload{{name: "weight", servers: rivals, turn: weigh, maxRounds: 3, cold: true, rows: []row{
	{label: "Exec to first acknowledged produce", unit: "ms", ofKafka: 1.0 / 50},
	{label: "Resident memory, idle", unit: "MB", ofKafka: 1.0 / 20},
	{label: "Resident memory, peak under load", unit: "MB", ofKafka: 1.0 / 10},
	{label: "Idle CPU", unit: "% of a core"},
}}}

func TestCompare(t *testing.T) {
	var results []result
	group := func(name string, workloads []workload, start func(t *testing.T, name string) *server) {
		t.Run(name, func(outer *testing.T) {
			running := map[string]*server{}
			for _, w := range workloads {
				outer.Run(w.name, func(t *testing.T) {
					var servers []*server
					for _, name := range slices.Concat(w.servers, []string{before}) {
						switch {
						case !chosen(name):
							continue
						case w.cold:
							running[name] = &server{name: name}
						case running[name] == nil:
							running[name] = start(outer, name)
						}
						servers = append(servers, running[name])
					}
					measured := w.compare(t, servers)
					t.Log(table(measured))
					results = append(results, measured...)
					for _, r := range measured {
						r.holdToTargets(t)
					}
				})
			}
		})
	}
	plain := func(nodes int, syncs bool) func(*testing.T, string) *server {
		return func(t *testing.T, name string) *server { return start(t, name, nodes, syncs) }
	}
	group("lone", lone, plain(1, false))
	group("durable", durable, plain(1, true))
	group("replicated", replicated, plain(3, false))
	group("tls", encrypted, startWithTLS)
	group("fresh", fresh, nil)

	fmt.Print("\nEqual durability: Klamm has klamm.sync.acks=false, so neither it nor Kafka syncs unless a row says so.\n", table(results))
	holdAgainstBefore(t, results)
	if *chart != "" {
		writeChart(t, *chart, results)
	}
}

// compare warms each server up, and then has them take turns.
func (w workload) compare(t *testing.T, servers []*server) []result {
	results := make([]result, len(w.rows))
	for i, r := range w.rows {
		results[i] = result{row: r, samples: map[string][]float64{}}
	}
	take := func(s *server) (figures []float64) {
		scoped(t, func(t *testing.T) { figures = w.turn(t, s) })
		s.settle(t)
		return figures
	}
	count := *rounds
	if w.brief {
		count *= 3
	}
	if w.maxRounds > 0 {
		count = min(count, w.maxRounds)
	}
	if chosen(before) {
		count = max(count, leastRounds)
	}
	compiling, cpu := map[*server]time.Duration{}, map[*server]time.Duration{}
	for _, s := range servers {
		if !w.cold {
			s.warmUp(t, cmp.Or(w.maxWarmUps, 8), func() { take(s) })
			compiling[s], cpu[s] = s.compiling(), s.cpu(t)
		}
	}
	for round := range count {
		for i := range servers {
			s := servers[(i+round)%len(servers)]
			for row, figure := range take(s)[:len(results)] {
				results[row].samples[s.name] = append(results[row].samples[s.name], figure)
			}
		}
	}
	for s, atStart := range cpu {
		if s.name == kafka {
			t.Logf("Kafka's compiler took %.0f%% of its CPU in the rounds", 100*float64(s.compiling()-compiling[s])/float64(s.cpu(t)-atStart))
		}
	}
	return results
}

// scoped runs f as a subtest, so that its topics and connections end with it.
func scoped(t *testing.T, f func(*testing.T)) {
	if !t.Run("turn", f) {
		t.FailNow()
	}
}
