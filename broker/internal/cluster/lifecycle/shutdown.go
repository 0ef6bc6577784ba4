package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// shutdownPatience is how long a stopping node waits for there to be an active
// controller. The last nodes of a cluster that is being stopped never find one.
const shutdownPatience = 2 * time.Second

// Drain has the controller move leadership off this broker, and returns once
// the broker has acted on that.
func (b *Broker) Drain(ctx context.Context) error {
	b.stopping.Store(true)
	if !b.hasSuccessors() {
		return nil
	}
	outcome, err := session.Call(ctx, b.options.Session, shutdownPatience, active.Drain, b.BrokerEpoch())
	if err == nil {
		err = b.options.Publisher.Reach(ctx, outcome.Index)
	}
	if err != nil {
		return fmt.Errorf("handing over partition leadership: %w", err)
	}
	return nil
}

// Leave has a drained broker fenced, so that the controller need not find out for itself.
func (b *Broker) Leave(ctx context.Context) error {
	if b.hasSuccessors() {
		if _, err := session.Call(ctx, b.options.Session, shutdownPatience, active.Leave, b.BrokerEpoch()); err != nil {
			return fmt.Errorf("leaving the cluster: %w", err)
		}
	}
	return nil
}

// hasSuccessors reports whether this is a broker in service, and not the only one.
func (b *Broker) hasSuccessors() bool {
	image := b.options.Loader.Image()
	self := image.Broker(b.options.NodeID)
	return self != nil && self.Epoch == b.BrokerEpoch() && !self.Fenced && b.othersInService(image)
}

func (b *Broker) othersInService(image *metadata.Image) bool {
	return slices.ContainsFunc(image.Brokers(), func(other *metadata.Broker) bool { return other.ID != b.options.NodeID && !other.Fenced })
}
