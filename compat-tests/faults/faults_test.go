package faults

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/testkit/nemesis"
)

// TestMain takes arguments to ask for that one run, without the planted bugs.
func TestMain(m *testing.M) {
	flag.Parse()
	if flag.NArg() > 0 && flag.Lookup("test.run").Value.String() == "" {
		_ = flag.Set("test.run", "TestNothingAcknowledgedIsLost") // package testing defines it
	}
	os.Exit(m.Run())
}

func TestNothingAcknowledgedIsLost(t *testing.T) {
	faults := nemesis.Faults(nemesis.Fault{Name: hangDisk, Make: freeze}, nemesis.Fault{Name: jumpClock, Make: jump})
	plan, err := nemesis.Plan{Duration: 45 * time.Second, Seed: 1, Faults: faults}.Parse(flag.Args())
	require.NoError(t, err, "usage: compat-tests/run faults [DURATION] [SEED]")
	if !inHub() {
		rerunInHub(t, binaryFor(t, plan))
		return
	}
	if os.Getenv(withoutRoot) != "" {
		fmt.Println("leaving out " + hangDisk + ", which needs root")
		plan.Faults = slices.DeleteFunc(slices.Clone(plan.Faults), func(f nemesis.Fault) bool { return f.Name == hangDisk })
		require.NotEmpty(t, plan.Faults)
	}
	requireSound(t, plan, plan.Command("faults"))
}

func requireSound(t *testing.T, plan nemesis.Plan, replay string) {
	result := execute(t, plan, replay)
	anomalies := history.Check(result.History)
	fmt.Printf("%s; %d anomalies\n", result.Summary, len(anomalies))
	assert.Empty(t, history.Report(anomalies))
	require.NoError(t, result.Err)
}

// With one replica, as on a lone broker, each write rests on its leader's disk alone.
func TestOneReplicaSurvivesPowerCuts(t *testing.T) {
	if !inHub() {
		rerunInHub(t, rig.Binary(t))
		return
	}
	cuts := slices.DeleteFunc(nemesis.Faults(), func(f nemesis.Fault) bool { return f.Name != "cut" && f.Name != "cut-all" })
	requireSound(t, nemesis.Plan{Duration: 30 * time.Second, Seed: 1, Faults: cuts, Unreplicated: true}, replayOf(t))
}
