package coordinator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

func newGroupSet(options Options, rebalances *rebalance.Counts) *shard.Set[*groups.State] {
	broker, usage := options.Broker, new(groups.Usage)
	return shard.NewSet(shard.Options{
		Topic:         protocol.ConsumerOffsetsTopic,
		Logger:        options.Logger,
		Rebalances:    rebalances,
		CommitTimeout: func() time.Duration { return setting.OffsetsCommitTimeoutMs.Get(broker.Settings()) },
		Codec: func() protocol.Codec {
			return protocol.Codec(setting.OffsetsTopicCompressionCodec.Get(broker.Settings()))
		},
	}, func(s *shard.Shard) *groups.State { return groups.New(s, broker, usage) })
}

// RebalanceCounts returns the count of the rebalances that have begun on this broker.
func (c *Coordinator) RebalanceCounts() *rebalance.Counts { return c.rebalances }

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
func (c *Coordinator) Rebalances(ctx context.Context, id string) (events []rebalance.Event, err error) {
	_, err = c.beginOnGroup(ctx, id, func(state *groups.State) (err error) {
		events, err = state.Rebalances(id)
		return err
	})
	return events, err
}

// Sessions returns those of a group's members, by member id.
func (c *Coordinator) Sessions(ctx context.Context, id string) (sessions map[string]rebalance.Session, err error) {
	_, err = c.beginOnGroup(ctx, id, func(state *groups.State) (err error) {
		sessions, err = state.Sessions(id)
		return err
	})
	return sessions, err
}

type peekKey struct{}

// Peek returns a context under which a group is described without waiting for what was seen to commit.
// It is for showing a group to a person, also while its log cannot replicate, and never for a change or a client.
func Peek(ctx context.Context) context.Context { return context.WithValue(ctx, peekKey{}, true) }

// beginOnGroup runs an operation on a group's shard, and leaves the wait for
// its commit to the caller.
func (c *Coordinator) beginOnGroup(ctx context.Context, group string, operation func(*groups.State) error) (shard.Commit, error) {
	partition, err := c.partitionOf(protocol.ConsumerOffsetsTopic, group)
	if err != nil {
		return shard.Commit{}, err
	}
	return c.groups.Begin(ctx, partition, operation)
}

// onGroup runs an operation on a group's shard, and returns its result once
// all that it wrote or saw has committed.
func onGroup[T any](ctx context.Context, c *Coordinator, group string, operation func(*groups.State) (T, error)) (T, error) {
	var result, none T
	commit, err := c.beginOnGroup(ctx, group, func(state *groups.State) (err error) {
		result, err = operation(state)
		return err
	})
	if err == nil && ctx.Value(peekKey{}) == nil {
		err = commit.Wait(ctx)
	}
	if err != nil {
		return none, err
	}
	return result, nil
}
