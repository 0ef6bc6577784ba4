package brokertest

import (
	"context"
	"testing"
	"time"
)

// waitTimeout is long enough for the doctor to name a cause.
const waitTimeout = 30 * time.Second

// Wait returns once a group has committed all that was produced before the call. After
// 30 seconds it fails the test, and says why. For another limit, call Broker.Wait.
func (c *Cluster) Wait(t testing.TB, group string) {
	t.Helper()
	mustWait(t, c.Broker.Wait, group)
}

// WaitStable returns once a group's members have their partitions. Otherwise it is like [Cluster.Wait].
func (c *Cluster) WaitStable(t testing.TB, group string) {
	t.Helper()
	mustWait(t, c.Broker.WaitStable, group)
}

func mustWait(t testing.TB, wait func(context.Context, string) error, group string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), waitTimeout)
	defer cancel()
	if err := wait(ctx, group); err != nil {
		t.Fatal(err)
	}
}
