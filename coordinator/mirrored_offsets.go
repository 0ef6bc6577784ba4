package coordinator

import (
	"context"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/protocol"
)

// CommitMirrored stores the offsets that a group has in a mirror's source, and deletes those
// that are negative. It fails with NON_EMPTY_GROUP if the group is in use here. check is
// called under the shard's lock, so that no other commit comes between it and this one.
func (c *Coordinator) CommitMirrored(ctx context.Context, group string, partitions []offsets.Partition, check func() error) error {
	_, err := onGroup(ctx, c, group, func(state *groups.State) (none struct{}, err error) {
		if err := check(); err != nil {
			return none, err
		}
		return none, state.CommitMirrored(group, partitions)
	})
	return err
}

// VisitMirrored passes on every offset that CommitMirrored has stored, and that the group
// has not replaced. It leaves out the shards that are loading, and visit must not block.
func (c *Coordinator) VisitMirrored(visit func(group string, at protocol.TopicPartition, entry offsets.Entry)) {
	for _, partition := range c.groups.Partitions() {
		_, _ = c.groups.TryBegin(partition, func(state *groups.State) error {
			state.VisitMirrored(visit)
			return nil
		})
	}
}
