package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// stuckSessions is how many times broker.session.timeout.ms a broker may take to
// act on a change. Thousands of partitions on a busy disk can take more than one.
const stuckSessions = 5

// ReplicaFailed tells the controller, in the background, that a local log is offline.
func (b *Broker) ReplicaFailed(topicID protocol.UUID, partition int32) {
	failed := active.FailedReplica{BrokerEpoch: b.BrokerEpoch(), TopicID: topicID, Partition: partition}
	b.failures.Update(func(unreported []active.FailedReplica) []active.FailedReplica {
		if slices.Contains(unreported, failed) {
			return unreported
		}
		return append(slices.Clip(unreported), failed)
	})
}

func (b *Broker) patience() time.Duration {
	return max(stuckSessions*setting.BrokerSessionTimeoutMs.Get(b.options.Settings), time.Second)
}

// stayInService asks to be unfenced whenever the image that the broker has
// acted on shows it fenced. So it never serves from metadata older than its own
// registration, or than its last fencing.
func (b *Broker) stayInService(ctx context.Context) {
	var backoff watch.Backoff
	for ctx.Err() == nil {
		image, imageChanged := b.options.Publisher.Watch()
		unreported, failuresChanged := b.failures.Watch()
		endpoints, endpointsChanged := b.endpoints.Watch()
		var err error
		switch broker := image.Broker(b.options.NodeID); {
		case image.Index() == 0:
		case broker == nil:
			b.options.Logger.Error().Msg("this broker has been unregistered, and hosts nothing until it is restarted")
			return
		case broker.Incarnation != b.options.Incarnation:
			b.options.Tasks.Stop(fmt.Errorf("another process has registered as broker %d; give each node its own node.id and data directory", b.options.NodeID))
		case len(unreported) > 0:
			// This comes first, lest the broker be made the leader of a log that it cannot read.
			if _, err = session.Call(ctx, b.options.Session, session.Forever, active.FailReplica, unreported[0]); err == nil {
				b.failures.Update(func(all []active.FailedReplica) []active.FailedReplica { return all[1:] })
			}
		case b.stopping.Load():
		case !slices.Equal(broker.Endpoints, endpoints):
			err = b.registerEndpoints(ctx, active.Endpoints{BrokerEpoch: broker.Epoch, Endpoints: endpoints})
		case broker.Fenced:
			err = b.ask(ctx, active.Unfence, broker.Epoch)
		}
		if err != nil {
			watch.Sleep(ctx, backoff.Next())
			continue
		}
		select {
		case <-imageChanged:
		case <-failuresChanged:
		case <-endpointsChanged:
		case <-ctx.Done():
		}
	}
}

// ask has the controller change the broker's state, and waits until the broker has acted on that.
func (b *Broker) ask(ctx context.Context, change link.Method[int64, active.Outcome], epoch int64) error {
	outcome, err := session.Call(ctx, b.options.Session, session.Forever, change, epoch)
	if err != nil {
		return err
	}
	return b.options.Publisher.Reach(ctx, outcome.Index)
}

// stepAsideWhileStuck has the broker fenced if it hangs while acting on metadata,
// for whatever reason. Its heartbeats go on, so nobody else can tell
// that it takes up none of the leaderships that it is given.
func (b *Broker) stepAsideWhileStuck(ctx context.Context) {
	patience := b.patience()
	for ctx.Err() == nil {
		image, replaced := b.options.Loader.Watch()
		limited, cancel := context.WithTimeout(ctx, patience)
		err := b.options.Publisher.Reach(limited, image.Index())
		cancel()
		switch {
		case err == nil:
			select {
			case <-replaced:
			case <-ctx.Done():
			}
		case ctx.Err() == nil && b.hasSuccessors():
			b.options.Logger.Error().Stringer("for", patience).Msg("this broker hangs while acting on metadata, and asks to be fenced until it has caught up; check its disks")
			_, _ = session.Call(ctx, b.options.Session, session.Forever, active.StepAside, b.BrokerEpoch()) // the next round asks again
		}
	}
}
