// Package brokertest starts a real Klamm broker, or a cluster of them, for the
// length of one test. Each call of [Start] has its own ports and data, so tests
// may run in parallel. Nothing is synced to disk.
package brokertest

import (
	"context"
	"testing"
	"time"

	"github.com/klamm/klamm/broker"
)

// startTimeout turns a start that hangs into a failed test.
const startTimeout = time.Minute

// Cluster is one or more running brokers. It is closed when the test ends.
type Cluster struct{ *broker.Broker }

// Start returns a cluster that is ready for clients: one broker on a free
// loopback port, unless the options say otherwise. If the test fails, the end
// of the brokers' log is printed with it.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	log := new(logTail)
	config := broker.Config{Ephemeral: true, Settings: map[string]string{}, Log: log}
	for _, option := range options {
		option.apply(&config)
	}
	if _, set := config.Settings["listeners"]; !set {
		config.Listen = "127.0.0.1:0"
	}
	t.Cleanup(func() {
		if text := log.String(); t.Failed() && text != "" {
			t.Logf("broker log:\n%s", text)
		}
	})

	// The test's own context is already cancelled during clean-up, where Start may be called too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), startTimeout)
	defer cancel()
	running, err := broker.Start(ctx, config)
	if err != nil {
		t.Fatalf("starting the broker: %v", err)
	}
	t.Cleanup(func() {
		if err := running.Close(); err != nil {
			t.Errorf("closing the broker: %v", err)
		}
	})
	return &Cluster{running}
}
