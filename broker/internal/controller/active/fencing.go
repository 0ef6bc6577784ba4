package active

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

const (
	// probeDelay lets a broker without a connection attach before it is probed, and
	// then spaces the probes.
	probeDelay   = 100 * time.Millisecond
	probeTimeout = time.Second
	// stallTime is how late a timer must be for the delay to be put down to this
	// process, which then cannot have heard any heartbeat either.
	stallTime = time.Second
)

func (t *term) sessionTimeout() time.Duration {
	return setting.BrokerSessionTimeoutMs.Get(t.Settings)
}

// watchOver fences a broker once there is evidence that it is gone: it has no
// connection and its port refuses connections, or it has been silent for a whole
// session. A broker that is merely slow still holds its connection and its port, so a
// busy machine sees no needless elections. One whose metadata has stood still
// for a session, while there was more, is as good as gone.
func (t *term) watchOver(nodeID int32, node *watch.Value[presence]) {
	var stalled, probed time.Time
	for t.ctx.Err() == nil {
		image, imageChanged := t.Loader.Watch()
		seen, presenceChanged := node.Watch()
		broker := image.Broker(nodeID)

		var due time.Time
		var act func()
		switch {
		case broker == nil || broker.Fenced:
			if t.isRetired(nodeID, seen) {
				due, act = seen.since.Add(t.sessionTimeout()), func() { t.retire(nodeID) }
			}
		case nodeID == t.NodeID && seen.isOf(broker):
			// The controller's own broker is as alive as the controller.
		case seen.isOf(broker) && seen.stuckFor > t.sessionTimeout():
			// It would never learn of the leaderships that it is given.
			act = func() { t.fence(broker, "has taken in no new metadata for broker.session.timeout.ms") }
		default:
			due = later(seen.lastSignOf(broker), stalled).Add(t.sessionTimeout())
			act = func() { t.fence(broker, "has sent no heartbeat for broker.session.timeout.ms") }
			if probeDue := later(seen.since, probed).Add(probeDelay); !seen.connected && probeDue.Before(due) {
				due, act = probeDue, func() {
					if t.refusesConnections(broker) && !node.Load().connected {
						t.fence(broker, "is gone: its port refuses connections")
					}
					probed = time.Now()
				}
			}
		}

		var alarm <-chan time.Time
		if act != nil {
			due = later(due, time.Now())
			alarm = time.After(time.Until(due))
		}
		select {
		case <-alarm:
			if time.Since(due) > stallTime {
				stalled = time.Now()
			} else {
				act()
			}
		case <-imageChanged:
		case <-presenceChanged:
		case <-t.ctx.Done():
		}
	}
}

// isOf reports whether the latest session is that of a registration.
func (p presence) isOf(broker *metadata.Broker) bool {
	return p.session != nil && p.session.node.Incarnation == broker.Incarnation
}

// lastSignOf does not let a later process with the same node id keep an old registration alive.
func (p presence) lastSignOf(broker *metadata.Broker) time.Time {
	if p.connected && !p.isOf(broker) {
		return p.since
	}
	return p.heard
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (t *term) refusesConnections(broker *metadata.Broker) bool {
	if len(broker.Endpoints) == 0 {
		return false
	}
	endpoint, found := broker.Endpoint(t.Settings.Node().InterBrokerListener)
	if !found {
		endpoint = broker.Endpoints[0]
	}
	ctx, cancel := context.WithTimeout(t.ctx, probeTimeout)
	defer cancel()
	conn, err := t.DialTCP(ctx, net.JoinHostPort(endpoint.Host, strconv.Itoa(int(endpoint.Port))))
	if err == nil {
		_ = conn.Close()
	}
	return link.Refused(err)
}

func (t *term) fence(broker *metadata.Broker, state string) {
	_, err := t.change(because(t.ctx, broker.ID, state), func(c controller.Controller) []metadata.Record {
		// It may have registered again while this waited for a round.
		if current := c.Image.Broker(broker.ID); current == nil || current.Epoch != broker.Epoch || current.Fenced {
			return nil
		}
		return c.Fence(broker.ID)
	})
	if err != nil {
		watch.Sleep(t.ctx, retryPause)
	}
}
