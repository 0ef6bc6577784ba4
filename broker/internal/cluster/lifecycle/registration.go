package lifecycle

import (
	"context"
	"fmt"

	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Register gets the broker an epoch, and returns the index of the metadata that shows it.
// That ends its previous incarnation, so others take over while it loads its logs.
func (b *Broker) Register(ctx context.Context) (index uint64, err error) {
	held, lost, err := b.options.Dirs.Partitions()
	if err != nil {
		return 0, err
	}
	if len(lost) > 0 {
		b.options.Logger.Warn().Int("partitions", len(lost)).Str("first", lost[0]).
			Msg("directories of partitions have gone since this broker stopped; any other replica of those leads before it")
	}
	if b.options.Dirs.CleanEpoch < 0 && len(held) > 0 {
		b.options.Logger.Info().Msg("the last run did not end with an orderly stop")
	}
	registered, err := session.Call(ctx, b.options.Session, session.Forever, active.Register, active.Registration{
		Broker: metadata.Broker{Rack: b.options.Settings.Node().Rack, Endpoints: b.options.Endpoints},
		Disks:  controller.Disks{CleanEpoch: b.options.Dirs.CleanEpoch, Held: held, Lost: lost},
		MinISR: controller.StaticMinISR(b.options.Settings),
	})
	if err != nil {
		return 0, fmt.Errorf("registering broker %d: %w", b.options.NodeID, err)
	}
	b.epoch.Store(registered.Epoch)
	return registered.Index, b.options.Dirs.DropPartitionList()
}

func (b *Broker) registerEndpoints(ctx context.Context, endpoints active.Endpoints) error {
	outcome, err := session.Call(ctx, b.options.Session, session.Forever, active.SetEndpoints, endpoints)
	if err != nil {
		return err
	}
	return b.options.Publisher.Reach(ctx, outcome.Index)
}
