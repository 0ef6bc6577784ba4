package faults

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/history"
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
	plan, err := parsePlan(flag.Args())
	require.NoError(t, err, "usage: compat-tests/run faults [DURATION] [SEED]")
	if !inHub() {
		rerunInHub(t, plan.binary(t))
		return
	}
	if os.Getenv(withoutRoot) != "" {
		fmt.Println("leaving out " + hangDisk + ", which needs root")
		plan.faults = slices.DeleteFunc(slices.Clone(plan.faults), func(f fault) bool { return f.name == hangDisk })
		require.NotEmpty(t, plan.faults)
	}
	requireSound(t, plan)
}

func requireSound(t *testing.T, p plan) {
	result := execute(t, p)
	anomalies := history.Check(result.history)
	fmt.Printf("%s; %d anomalies\n", result.summary, len(anomalies))
	assert.Empty(t, history.Report(anomalies))
	require.NoError(t, result.err)
}

// With one replica, as on a lone broker, each write rests on its leader's disk alone.
func TestOneReplicaSurvivesPowerCuts(t *testing.T) {
	if !inHub() {
		rerunInHub(t, rig.Binary(t))
		return
	}
	cuts := []fault{{"cut", (*nemesis).cut}, {"cut-all", (*nemesis).cutAll}}
	requireSound(t, plan{duration: 30 * time.Second, seed: 1, faults: cuts, unreplicated: true, replay: "compat-tests/run faults -run " + t.Name()})
}

func parsePlan(args []string) (p plan, err error) {
	p = plan{duration: 45 * time.Second, seed: 1, faults: everyFault}
	if len(args) > 2 {
		return p, fmt.Errorf("%q is one argument too many", args[2])
	}
	if len(args) > 0 {
		if p.duration, err = time.ParseDuration(args[0]); err != nil || p.duration <= 0 {
			return p, fmt.Errorf("%q is not a duration such as 6m", args[0])
		}
	}
	if len(args) > 1 {
		if p.seed, err = strconv.ParseUint(args[1], 10, 64); err != nil {
			return p, fmt.Errorf("the seed %q is not a whole number", args[1])
		}
	}
	p.replay = fmt.Sprintf("compat-tests/run faults %v %d", p.duration, p.seed)
	if only := os.Getenv("KLAMM_FAULTS_ONLY"); only != "" {
		p.faults, p.replay = nil, "KLAMM_FAULTS_ONLY="+only+" "+p.replay
		for name := range strings.SplitSeq(only, ",") {
			at := slices.IndexFunc(everyFault, func(f fault) bool { return f.name == name })
			if at < 0 {
				return p, fmt.Errorf("no fault is named %q", name)
			}
			p.faults = append(p.faults, everyFault[at])
		}
	}
	return p, nil
}
