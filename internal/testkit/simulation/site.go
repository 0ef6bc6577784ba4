package simulation

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/testkit/workload"
)

// site is a cluster, with its clients and its faults.
type site struct {
	// Nemesis is nil until the cluster has started.
	*nemesis.Nemesis
	world   *world
	cluster nemesis.Cluster
	// dir is its part of the evidence.
	dir     string
	history *history.History
}

func (w *world) newSite(plan nemesis.Plan, dir string, start func(context.Context, []string, workload.Options) (*workload.Workload, error)) *site {
	s := &site{world: w, cluster: w.startCluster(plan, dir), dir: dir}
	w.sites = append(w.sites, s)
	_, options := plan.Layout()
	options.Pace, options.Dial, options.Registries = pace, w.dial, s.cluster.Registries()
	var load *workload.Workload
	require.NoError(w.t, plan.Patiently(func(ctx context.Context) (err error) {
		load, err = start(ctx, s.cluster.Addrs(), options)
		return err
	}))
	s.Nemesis = nemesis.New(plan, s.cluster, w.firewall(s.cluster), load, w.create(dir, "timeline"))
	return s
}

// judge makes the final reads, stops the cluster, and checks its history.
func (s *site) judge(name string) {
	outcome := s.Finish()
	s.history = outcome.History
	err := errors.Join(outcome.Err, s.StopCluster(s.history))
	anomalies := history.Check(s.history)
	fmt.Printf("%s, %s; %d anomalies\n", name, outcome.Summary, len(anomalies))
	if len(anomalies) > 0 {
		s.world.t.Errorf("%s has anomalies:\n%s", name, history.Report(anomalies))
	}
	assert.NoError(s.world.t, err, name)
}

func (s *site) close() {
	if s.Nemesis != nil {
		s.Load.Close()
	}
	s.cluster.Kill()
	if keeps(s.world.t) {
		assert.NoError(s.world.t, nemesis.KeepEvidence(filepath.Join(s.world.evidence, s.dir), s.cluster, s.history))
	}
}
