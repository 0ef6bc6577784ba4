package bench

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var (
	turnTime = flag.Duration("turn", time.Second, "how long each turn of TestDurability writes; one of TestRegistry takes a quarter of that")
	profile  = flag.String("pprof", "", "in TestDurability/default, have Klamm serve Go's profiles at this HOST:PORT")
)

// slowSync is what a sync takes on the slow disk, and leastSharing is how many
// times one writer's rate sixteen must reach there.
const slowSync, leastSharing = 5 * time.Millisecond, 8

// unsynced names a second Klamm, which shows what is left if a sync costs nothing.
const unsynced = "unsynced"

var (
	oneWriter      = writers{count: 1, underWay: 1, partitions: 1}
	sixteenWriters = writers{count: 16, underWay: 1, partitions: 64}

	// durableLoads have targets for the rate of a Klamm that syncs over that of a Kafka that does not.
	durableLoads = []struct {
		writers
		ofKafka float64
	}{
		{oneWriter, 0.6},
		{sixteenWriters, 1},
		{writers{count: 4, underWay: 500, partitions: 64}, 1.5},
		{writers{count: 2, underWay: 10_000, partitions: 4}, 0.9},
	}
)

// TestDurability measures what it costs that an acknowledgement is on the disk.
// Unlike the other tests, it fails on a missed target.
func TestDurability(t *testing.T) {
	t.Run("default", besideDefaultKafka)
	t.Run("slow", onSlowDisk)
}

// defaultOptions change only how soon a deleted topic's files go. With no delay at
// all, Kafka would look for such files a thousand times a second.
func defaultOptions() rig.Options {
	return rig.Options{JVMFlags: shippedJVM, Settings: map[string]string{"log.segment.delete.delay.ms": "100", "log.initial.task.delay.ms": "0"}}
}

func besideDefaultKafka(t *testing.T) {
	var servers []*server
	if chosen(klamm) {
		options := defaultOptions()
		if *profile != "" {
			options.Args = []string{"--http", *profile, "--pprof"}
		}
		servers = append(servers, fromCluster(klamm, rig.StartKlamm(t, options)))
	}
	if chosen(klamm) && chosen(kafka) {
		options := defaultOptions()
		options.Settings["klamm.sync.acks"] = "false"
		servers = append(servers, fromCluster(unsynced, rig.StartKlamm(t, options)))
	}
	if chosen(before) {
		options := defaultOptions()
		options.Binary = binaryOf(before)
		servers = append(servers, fromCluster(before, rig.StartKlamm(t, options)))
	}
	if chosen(kafka) {
		servers = append(servers, fromCluster(kafka, rig.StartKafka(t, defaultOptions())))
	}

	var results []result
	text := "\nDefault settings: Klamm syncs before it acknowledges, and Kafka does not.\n\n| Load | Klamm, records/s | Kafka, records/s | Klamm / Kafka | The same with `klamm.sync.acks=false` |\n|---|--:|--:|--:|--:|\n"
	for _, load := range durableLoads {
		t.Run(load.name(), func(t *testing.T) {
			measured := workload{turn: load.turn, maxWarmUps: 20, rows: []row{{label: load.String(), unit: "records/s"}}}.compare(t, servers)[0]
			results = append(results, measured)
			t.Logf("records/s in each round: Klamm %.0f, Kafka %.0f", measured.samples[klamm], measured.samples[kafka])
			withoutSyncs := result{samples: map[string][]float64{klamm: measured.samples[unsynced], kafka: measured.samples[kafka]}}
			text += fmt.Sprintf("| %s | %s | %s | %s | %s |\n", load, figure(measured.samples[klamm]), figure(measured.samples[kafka]),
				measured.verdict(kafka, load.ofKafka), withoutSyncs.verdict(kafka, 0))
			if chosen(klamm) && chosen(kafka) {
				assert.GreaterOrEqual(t, measured.ratio(kafka), load.ofKafka, "Klamm's rate over Kafka's misses its target")
			}
		})
	}
	fmt.Println(text)
	holdAgainstBefore(t, results)
}

func onSlowDisk(t *testing.T) {
	binary, options := filepath.Join(t.TempDir(), "slowdisk"), defaultOptions()
	rig.Run(t, exec.Command("go", "build", "-o", binary, "./slowdisk"))
	options.Prepare = func(node *rig.Node) {
		node.Command = func(properties string) *exec.Cmd {
			return exec.Command(binary, "-delay", slowSync.String(), properties)
		}
	}
	servers := []*server{fromCluster(klamm, rig.StartKlamm(t, options))}

	var lone float64
	text := fmt.Sprintf("\nDefault settings, on a disk that takes %v for each sync, one at a time.\n\n| Load | Klamm, records/s | Over one writer |\n|---|--:|--:|\n", slowSync)
	for _, load := range durableLoads {
		t.Run(load.name(), func(t *testing.T) {
			rates := workload{turn: load.turn, maxRounds: 3, rows: []row{{unit: "records/s"}}}.compare(t, servers)[0].samples[klamm]
			if load.writers == oneWriter {
				require.LessOrEqual(t, slices.Max(rates), rate(1, slowSync), "records were acknowledged without a sync that went through the delay")
				lone = median(rates)
			}
			var times string
			if lone > 0 {
				times = threeDigits(median(rates) / lone)
			}
			if load.writers == sixteenWriters {
				require.NotZero(t, lone, "this load is judged by that of one writer: select both, as with -run 'Durability/slow/x1$'")
				times += fmt.Sprintf(" (target %d)", leastSharing)
				assert.GreaterOrEqual(t, median(rates)/lone, float64(leastSharing), "the writers share too few syncs")
			}
			text += fmt.Sprintf("| %s | %s | %s |\n", load, figure(rates), times)
		})
	}
	fmt.Println(text)
}
