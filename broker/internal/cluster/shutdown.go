package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// farewellPatience is how long a stopping node waits for there to be an active
// controller. The last nodes of a cluster that is being stopped never find one.
const farewellPatience = 2 * time.Second

// Drain has the controller move leadership off this broker, and returns once
// the broker has acted on that.
func (n *Node) Drain(ctx context.Context) error {
	n.stopping.Store(true)
	if !n.hasSuccessors() {
		return nil
	}
	outcome, err := call(ctx, n, farewellPatience, active.Drain, n.BrokerEpoch())
	if err == nil {
		err = n.awaitOutcome(ctx, outcome)
	}
	if err != nil {
		return fmt.Errorf("handing over partition leadership: %w", err)
	}
	return nil
}

// Leave has a drained broker fenced, and an active controller replaced, so that
// the others need not find out for themselves.
func (n *Node) Leave(ctx context.Context) error {
	if n.hasSuccessors() {
		if _, err := call(ctx, n, farewellPatience, active.Leave, n.BrokerEpoch()); err != nil {
			return fmt.Errorf("leaving the cluster: %w", err)
		}
	}
	if n.controller != nil {
		if err := n.controller.HandOver(ctx); err != nil {
			return fmt.Errorf("handing over the controller's leadership: %w", err)
		}
	}
	return nil
}

// hasSuccessors reports whether this is a broker in service, and not the only one.
func (n *Node) hasSuccessors() bool {
	image := n.loader.Image()
	self := image.Broker(n.self.ID)
	return self != nil && self.Epoch == n.BrokerEpoch() && !self.Fenced &&
		slices.ContainsFunc(image.Brokers(), func(other *metadata.Broker) bool { return other != self && !other.Fenced })
}
