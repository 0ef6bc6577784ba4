package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/testkit/workload"
)

// execute makes faults for the plan's duration, heals them, and reads what is left.
func execute(t *testing.T, plan nemesis.Plan, replay string) (outcome nemesis.Outcome) {
	evidence, err := os.MkdirTemp("", fmt.Sprintf("klamm-faults-%d-", plan.Seed)) //nolint:usetesting // it outlasts a run that fails
	require.NoError(t, err)
	cluster := newCluster(t, evidence, plan)
	t.Cleanup(func() {
		cluster.Kill()
		if t.Failed() || os.Getenv(nemesis.KeepVariable) != "" {
			assert.NoError(t, nemesis.KeepEvidence(evidence, cluster, outcome.History))
			fmt.Printf("the history, timeline, logs and data are in %s\nreplay with: %s\n", evidence, replay)
		} else {
			assert.NoError(t, os.RemoveAll(evidence))
		}
	})
	timeline, err := os.Create(filepath.Join(evidence, "timeline"))
	require.NoError(t, err)
	defer timeline.Close()

	cluster.Start()
	_, options := plan.Layout()
	options.ClockSkew, options.Registries = maxClockSkew, cluster.Registries()
	var load *workload.Workload
	require.NoError(t, plan.Patiently(func(ctx context.Context) (err error) {
		load, err = workload.Start(ctx, cluster.Addrs(), options)
		return err
	}))
	defer load.Close()

	faults := nemesis.New(plan, cluster, firewall(t), load, timeline)
	faults.Run(plan.Duration)
	outcome = faults.Finish()
	outcome.Err = errors.Join(outcome.Err, faults.StopCluster(outcome.History))
	outcome.Summary = fmt.Sprintf("seed %d, %v, %s; %d journal files reused", plan.Seed, plan.Duration, outcome.Summary, journalReuses(cluster))
	return outcome
}

func replayOf(t *testing.T) string { return "compat-tests/run faults -run " + t.Name() }
