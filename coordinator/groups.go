package coordinator

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/internal/history"
)

// Rebalance is one member's reason for a rebalance. Its Cause is "join",
// "leave", "session timeout", "poll interval", "subscription", "partitions",
// "forced", or "rejoin" for a classic member that came back with nothing changed.
type Rebalance = history.Event

// ListGroups returns the groups of every protocol that this broker coordinates, by id.
func (c *Coordinator) ListGroups(ctx context.Context) ([]kmsg.ListGroupsResponseGroup, error) {
	var listing []kmsg.ListGroupsResponseGroup
	for _, partition := range c.groups.Partitions() {
		// No wait for the log: one partition that cannot commit must not hide the
		// groups of all the others, and a listing promises nothing.
		_, err := c.groups.Begin(ctx, partition, func(state *groups.State) error {
			listing = state.AppendListing(listing)
			return nil
		})
		if err != nil && !errors.Is(err, kerr.NotCoordinator) {
			return nil, err
		}
	}
	slices.SortFunc(listing, func(a, b kmsg.ListGroupsResponseGroup) int { return strings.Compare(a.Group, b.Group) })
	return listing, nil
}

// DeleteGroup deletes a group that has no members, and its offsets.
func (c *Coordinator) DeleteGroup(ctx context.Context, id string) error {
	remove := func(state *groups.State) (struct{}, error) { return struct{}{}, state.Delete(id) }
	_, err := onGroup(ctx, c, id, remove)
	if errors.Is(err, groups.ErrHasShareState) {
		if err = c.deleteShareState(ctx, id); err == nil {
			_, err = onGroup(ctx, c, id, remove)
		}
	}
	return err
}

// ForceRebalance has the members of a classic group join again, and those of a
// consumer group give up their partitions and be assigned anew.
func (c *Coordinator) ForceRebalance(ctx context.Context, id string) error {
	_, err := onGroup(ctx, c, id, func(state *groups.State) (struct{}, error) { return struct{}{}, state.ForceRebalance(id) })
	return err
}

// Rebalances returns the causes of a group's latest rebalances, oldest first.
// They are kept in memory only, and begin anew when the coordinator moves.
func (c *Coordinator) Rebalances(ctx context.Context, id string) (events []Rebalance, err error) {
	_, err = c.beginOnGroup(ctx, id, func(state *groups.State) (err error) {
		events, err = state.Rebalances(id)
		return err
	})
	return events, err
}
