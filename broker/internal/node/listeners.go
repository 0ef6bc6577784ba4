package node

import (
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

// rebindInterval spaces the attempts to start a stored listener that could not start.
const rebindInterval = 5 * time.Second

// followListeners makes the broker's listeners, and its registration, those of its current
// settings. A listener that cannot start does not stop the broker, through which alone it can be altered.
func (n *node) followListeners() {
	if n.tryListeners() || n.rebinding.Swap(true) {
		return
	}
	n.tasks.Go(func() {
		for watch.Sleep(n.running, rebindInterval) {
			// The flag goes first, so that a change which fails meanwhile is tried again by someone.
			if n.rebinding.Store(false); n.tryListeners() || n.rebinding.Swap(true) {
				return
			}
		}
	})
}

func (n *node) tryListeners() (ok bool) {
	n.relistening.Lock()
	defer n.relistening.Unlock()
	err := n.server.Reconfigure()
	if err != nil {
		n.logger.Error().Err(err).Msg("the broker's stored listeners are not all in force; remove the cause, or alter listeners with kafka-configs")
	}
	n.cluster.Lifecycle.SetEndpoints(n.endpoints())
	return err == nil
}
