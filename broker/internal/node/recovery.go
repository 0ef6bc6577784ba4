package node

import (
	"context"
	"time"
)

// unfencingDelay is how long a broker that has peers stays fenced for its recovery.
const unfencingDelay = 3 * time.Second

// delayUnfencing keeps a starting broker out of service while its logs are recovered.
// One with peers waits only briefly, since their partitions need it as a follower and in
// elections. A lone broker waits for all: its clients take an answer to mean that it is ready.
func (n *node) delayUnfencing() {
	ctx := n.running
	if len(n.cluster.Publisher.Image().Brokers()) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, unfencingDelay)
		defer cancel()
	}
	if n.replicas.AwaitRecovery(ctx) == nil {
		n.recovered.Store(true)
	} else if n.running.Err() == nil {
		n.logger.Warn().Msg("some logs are still being recovered; the other partitions are served meanwhile")
	}
}

// awaitRecovery returns once the nodes have opened all their logs.
func awaitRecovery(ctx context.Context, nodes []*node) error {
	for _, n := range nodes {
		if n.self.Broker && !n.recovered.Load() {
			if err := n.replicas.AwaitRecovery(ctx); err != nil {
				return err
			}
		}
		n.recovered.Store(true)
	}
	return nil
}
