package coordinator

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/txn"
)

// InterruptTransactions aborts the open transactions without fencing their
// producers, and returns once their markers are written. It is for a reset.
func (c *Coordinator) InterruptTransactions(ctx context.Context) error {
	var markers []<-chan struct{}
	for _, partition := range c.transactions.Partitions() {
		if _, err := c.transactions.Begin(ctx, partition, func(state *txn.State) error {
			more, err := state.Interrupt()
			markers = append(markers, more...)
			return err
		}); err != nil {
			return err
		}
	}
	for _, written := range markers {
		select {
		case <-written:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// ClearGroups deletes the groups that have no members, and the offsets of those that have. It is for a reset.
func (c *Coordinator) ClearGroups(ctx context.Context) error {
	listed, err := c.ListGroups(ctx)
	if err != nil {
		return err
	}
	for _, group := range listed {
		err := c.DeleteGroup(ctx, group.Group)
		if errors.Is(err, kerr.NonEmptyGroup) {
			_, err = onGroup(ctx, c, group.Group, func(state *groups.State) (struct{}, error) { return struct{}{}, state.ClearOffsets(group.Group) })
		}
		if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
	}
	return nil
}
