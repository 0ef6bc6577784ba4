package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// BrokerEpoch returns the epoch of this broker's registration, or -1.
func (n *Node) BrokerEpoch() int64 { return n.epoch.Load() }

// ReplicaFailed tells the controller, in the background, that a local log is offline.
func (n *Node) ReplicaFailed(topicID protocol.UUID, partition int32) {
	failed := active.FailedReplica{BrokerEpoch: n.BrokerEpoch(), TopicID: topicID, Partition: partition}
	n.failures.Update(func(unreported []active.FailedReplica) []active.FailedReplica {
		if slices.Contains(unreported, failed) {
			return unreported
		}
		return append(slices.Clip(unreported), failed)
	})
}

func (n *Node) register(ctx context.Context) (index uint64, err error) {
	held, err := datadir.PartitionNames(n.self.LogDirs)
	if err != nil {
		return 0, err
	}
	registered, err := call(ctx, n, forever, active.Register, active.Registration{
		Broker:     metadata.Broker{Rack: n.self.Rack, Endpoints: n.options.Endpoints},
		CleanEpoch: n.options.Dirs.CleanEpoch,
		Held:       held,
	})
	if err != nil {
		return 0, fmt.Errorf("registering broker %d: %w", n.self.ID, err)
	}
	n.epoch.Store(registered.Epoch)
	return registered.Index, nil
}

// stayInService asks to be unfenced whenever the image that the broker has
// acted on shows it fenced. So it never serves from metadata older than its own
// registration, or than its last fencing.
func (n *Node) stayInService() {
	var backoff watch.Backoff
	for n.ctx.Err() == nil {
		image, imageChanged := n.published.Watch()
		unreported, failuresChanged := n.failures.Watch()
		var err error
		switch broker := image.Broker(n.self.ID); {
		case image.Index() == 0:
		case broker == nil:
			n.options.Logger.Error().Msg("this broker has been unregistered, and hosts nothing until it is restarted")
			return
		case broker.Incarnation != n.incarnation:
			n.stop(fmt.Errorf("another process has registered as broker %d; give each node its own node.id and data directory", n.self.ID))
		case len(unreported) > 0:
			// This comes first, lest the broker be made the leader of a log that it cannot read.
			if _, err = call(n.ctx, n, forever, active.FailReplica, unreported[0]); err == nil {
				n.failures.Update(func(all []active.FailedReplica) []active.FailedReplica { return all[1:] })
			}
		case broker.Fenced && !n.stopping.Load():
			var outcome active.Outcome
			if outcome, err = call(n.ctx, n, forever, active.Unfence, broker.Epoch); err == nil {
				err = n.awaitOutcome(n.ctx, outcome)
			}
		}
		if err != nil {
			watch.Sleep(n.ctx, backoff.Next())
			continue
		}
		select {
		case <-imageChanged:
		case <-failuresChanged:
		case <-n.ctx.Done():
		}
	}
}
