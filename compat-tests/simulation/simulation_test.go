package simulation

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/nemesis"
)

const usage = "usage: compat-tests/run simulation [DURATION] [SEED | FIRST-LAST]"

// TestMain takes arguments to ask for those seeds, without the planted bugs.
func TestMain(m *testing.M) {
	flag.Parse()
	if flag.NArg() > 0 && flag.Lookup("test.run").Value.String() == "" {
		_ = flag.Set("test.run", "TestSeeds") // package testing defines it
	}
	os.Exit(m.Run())
}

func TestSeeds(t *testing.T) {
	require.LessOrEqual(t, flag.NArg(), 2, usage)
	duration, err := time.ParseDuration(cmp.Or(flag.Arg(0), "10m"))
	require.NoError(t, err, usage)
	from, to, _ := strings.Cut(cmp.Or(flag.Arg(1), "1-4"), "-")
	first, err := strconv.ParseUint(from, 10, 32)
	require.NoError(t, err, usage)
	last, err := strconv.ParseUint(cmp.Or(to, from), 10, 32)
	require.NoError(t, err, usage)
	require.LessOrEqual(t, first, last, usage)

	binary := build(t)
	var cpu atomic.Int64
	t.Cleanup(func() {
		fmt.Printf("%v of faults took %v of CPU\n", duration*time.Duration(last-first+1), time.Duration(cpu.Load()).Round(time.Second))
	})
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			plan := nemesis.Plan{Duration: duration, Seed: seed}
			output, took, err := simulate(t, binary, plan)
			cpu.Add(int64(took))
			if err != nil {
				t.Fatalf("%v\n%s\nreplay with: %s", err, output, plan.Command("simulation"))
			}
			for line := range strings.Lines(output) {
				if strings.Contains(line, " anomalies") || os.Getenv(nemesis.KeepVariable) != "" {
					fmt.Print(line)
				}
			}
		})
	}
}

func TestPlantedBugsAreCaught(t *testing.T) {
	binary := build(t, "-overlay", rig.Overlay(t, rig.PlantedBugs()...))
	for _, bug := range nemesis.PlantedBugs {
		t.Run(bug.Name, func(t *testing.T) {
			t.Parallel()
			output, _, err := simulate(t, binary, nemesis.Plan{Duration: 15 * time.Minute, Seed: 1}, nemesis.PlantedVariable+"="+bug.Name, "TMPDIR="+t.TempDir())
			require.Error(t, err, output)
			found := regexp.MustCompile(" " + bug.Anomaly + ` \(\d+\)`).FindString(output)
			require.NotEmpty(t, found, output)
			fmt.Printf("%s:%s\n", bug.Name, found)
		})
	}
}

func build(t *testing.T, flags ...string) (binary string) {
	binary = filepath.Join(t.TempDir(), "simulation")
	args := append([]string{"test", "-c", "-tags=simulation", "-ldflags=-checklinkname=0", "-o", binary}, flags...)
	cmd := exec.Command("go", append(args, "broker/internal/endtoend/simulation_test.go")...)
	cmd.Dir = rig.Checkout(t)
	rig.Run(t, cmd)
	return binary
}

// simulate runs one seed on one thread, which is quickest and leaves the least to the scheduler.
func simulate(t *testing.T, binary string, plan nemesis.Plan, environ ...string) (output string, cpu time.Duration, err error) {
	// A run that is no quicker than real time has a goroutine that spins. SIGQUIT has Go show it.
	ctx, cancel := context.WithTimeout(t.Context(), plan.Duration+5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, plan.Duration.String(), fmt.Sprint(plan.Seed))
	cmd.Env = append(append(os.Environ(), "GOMAXPROCS=1", "GOGC=400"), environ...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState != nil {
		cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return string(text), cpu, err
}
