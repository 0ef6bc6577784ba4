package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/testkit/workload"
)

// patience bounds each wait for a healed cluster. TCP alone may back off for many seconds.
const patience = time.Minute

type plan struct {
	duration time.Duration
	seed     uint64
	faults   []fault
	replay   string
	// unreplicated keeps one copy of each partition, so that no other broker can make up for a cut.
	unreplicated bool
}

type result struct {
	history *history.History
	summary string
	// err says what got stuck or crashed.
	err error
}

// layout returns the number of brokers, and what the clients ask of them.
func (p plan) layout() (brokers int, options workload.Options) {
	options = workload.Options{
		Seed: p.seed, Replicas: 3, MinISR: 2,
		Pace: 50 * time.Millisecond, Timeout: 4 * time.Second, Lifetime: 12 * time.Second, Retention: 40 * time.Second,
		DeleteRetention: patience, ClockSkew: maxClockSkew,
	}
	if p.unreplicated {
		options.Replicas, options.MinISR = 1, 1
	}
	if p.seed%2 == 1 {
		return 3, options
	}
	if p.seed%4 == 0 {
		options.Replicas, options.MinISR = 4, 3
	}
	return 5, options
}

// execute makes faults for the plan's duration, heals them, and reads what is left.
func execute(t *testing.T, p plan) result {
	evidence, err := os.MkdirTemp("", fmt.Sprintf("klamm-faults-%d-", p.seed)) //nolint:usetesting // it outlasts a run that fails
	require.NoError(t, err)
	brokers, options := p.layout()
	cluster := newCluster(t, evidence, brokers, diskBytes(p.duration), options.Settings())
	options.Registries = cluster.registries()
	var outcome result
	t.Cleanup(func() {
		for _, node := range cluster {
			node.kill()
		}
		if t.Failed() || os.Getenv("KLAMM_FAULTS_KEEP") != "" {
			keepEvidence(t, evidence, cluster, outcome.history)
			fmt.Printf("the history, timeline, logs and data are in %s\nreplay with: %s\n", evidence, p.replay)
		} else {
			assert.NoError(t, os.RemoveAll(evidence))
		}
	})
	cluster.start()
	var load *workload.Workload
	require.NoError(t, patiently(func(ctx context.Context) (err error) {
		load, err = workload.Start(ctx, cluster.addrs(), options)
		return err
	}))
	defer load.Close()

	nemesis := newNemesis(t, p, cluster, load, filepath.Join(evidence, "timeline"))
	stuck := nemesis.run(p.duration)
	if stuck == nil {
		stuck = patiently(load.AwaitProgress)
	}
	nemesis.note("final reads")
	outcome.history, err = load.Finish(t.Context(), patience)
	if stuck == nil {
		stuck = patiently(load.AwaitInSync)
	}
	outcome.err = errors.Join(stuck, err, collectReplicas(cluster, load, outcome.history), cluster.crashes())
	outcome.summary = fmt.Sprintf("seed %d, %d brokers, %v: %s; %d journal files reused; %s",
		p.seed, brokers, p.duration, nemesis.summary(), cluster.journalReuses(), outcome.history.Summary())
	return outcome
}

func patiently(wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return wait(ctx)
}

func keepEvidence(t *testing.T, dir string, cluster cluster, recorded *history.History) {
	for _, node := range cluster {
		assert.NoError(t, os.CopyFS(filepath.Join(dir, fmt.Sprint("data-", node.id)), os.DirFS(node.disk.dir)))
	}
	encoded, err := json.Marshal(recorded)
	require.NoError(t, err)
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "history.json"), encoded, 0o644))
}
