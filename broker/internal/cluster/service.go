package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// stuckSessions is how many times broker.session.timeout.ms a broker may take to
// act on a change. Thousands of partitions on a busy disk can take more than one.
const stuckSessions = 5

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

// stepAsideWhileStuck has the broker fenced if it hangs while acting on metadata,
// as on a disk that never answers. Its heartbeats go on, so nobody else can tell
// that it takes up none of the leaderships that it is given.
func (n *Node) stepAsideWhileStuck() {
	patience := stuckSessions * setting.BrokerSessionTimeoutMs.Get(n.options.Settings)
	for n.ctx.Err() == nil {
		image, replaced := n.loader.Watch()
		ctx, cancel := context.WithTimeout(n.ctx, max(patience, time.Second))
		err := n.awaitOutcome(ctx, active.Outcome{Index: image.Index()})
		cancel()
		switch {
		case err == nil:
			select {
			case <-replaced:
			case <-n.ctx.Done():
			}
		case n.ctx.Err() == nil && n.hasSuccessors():
			n.options.Logger.Error().Stringer("for", patience).Msg("this broker hangs while acting on metadata, and asks to be fenced until it has caught up; check its disks")
			_, _ = call(n.ctx, n, forever, active.StepAside, n.BrokerEpoch()) // the next round asks again
		}
	}
}
