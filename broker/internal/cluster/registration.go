package cluster

import (
	"context"
	"fmt"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// BrokerEpoch returns the epoch of this broker's registration, or -1.
func (n *Node) BrokerEpoch() int64 { return n.epoch.Load() }

func (n *Node) register(ctx context.Context) (index uint64, err error) {
	held, lost, err := n.options.Dirs.Partitions()
	if err != nil {
		return 0, err
	}
	if len(lost) > 0 {
		n.options.Logger.Warn().Int("partitions", len(lost)).Str("first", lost[0]).
			Msg("directories of partitions have gone since this broker stopped; any other replica of those leads before it")
	}
	if n.options.Dirs.CleanEpoch < 0 && len(held) > 0 {
		n.options.Logger.Info().Msg("the last run did not end with an orderly stop")
	}
	registered, err := call(ctx, n, forever, active.Register, active.Registration{
		Broker: metadata.Broker{Rack: n.self.Rack, Endpoints: n.options.Endpoints},
		Disks:  controller.Disks{CleanEpoch: n.options.Dirs.CleanEpoch, Held: held, Lost: lost},
		MinISR: controller.StaticMinISR(n.options.Settings),
	})
	if err != nil {
		return 0, fmt.Errorf("registering broker %d: %w", n.self.ID, err)
	}
	n.epoch.Store(registered.Epoch)
	return registered.Index, n.options.Dirs.DropPartitionList()
}
