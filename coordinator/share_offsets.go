package coordinator

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/internal/share"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/protocol"
)

// SharePartitions returns, in order, the partitions in which a share group has state.
func (c *Coordinator) SharePartitions(ctx context.Context, id string) ([]sharestate.Key, error) {
	return onShareGroup(ctx, c, id, (*groups.State).Share, func(group *share.Group) ([]sharestate.Key, error) { return group.Partitions(), nil })
}

// ShareStart is where a share group is to begin in a partition.
type ShareStart struct {
	TopicID   protocol.UUID
	Partition int32
	Offset    int64
}

// ShareOffsets returns a share group's start offset in each partition where it has one.
func (c *Coordinator) ShareOffsets(ctx context.Context, id string) (starts []ShareStart, err error) {
	keys, err := c.SharePartitions(ctx, id)
	commands := make([]sharestate.Command, len(keys))
	for i, key := range keys {
		commands[i] = sharestate.Command{Operation: sharestate.Summarize, Key: key}
	}
	for i, result := range c.shareCluster.Do(ctx, commands) {
		if err = cmp.Or(err, result.Err); result.Err == nil && result.StartOffset >= 0 {
			starts = append(starts, ShareStart{TopicID: keys[i].TopicID, Partition: keys[i].Partition, Offset: result.StartOffset})
		}
	}
	return starts, err
}

// ResetShareOffsets has a share group with no members begin anew at some
// offsets, creating it if need be. It returns the outcome for each.
func (c *Coordinator) ResetShareOffsets(ctx context.Context, id string, starts []ShareStart) ([]error, error) {
	resets := make([]sharestate.Command, len(starts))
	for i, start := range starts {
		resets[i] = sharestate.Command{Operation: sharestate.Reset, Key: sharestate.Key{Group: id, TopicID: start.TopicID, Partition: start.Partition}}
		resets[i].StartOffset = start.Offset
	}
	find := (*groups.State).ShareOrNew
	if len(resets) == 0 {
		find = (*groups.State).ShareOrBlank
	}
	_, results, err := c.changeShareState(ctx, id, find, func(group *share.Group) ([]sharestate.Command, error) {
		return resets, group.PlanReset(resets)
	})
	outcomes := make([]error, len(results))
	for i, result := range results {
		outcomes[i] = result.Err
	}
	return outcomes, err
}

// DeleteShareOffsets has a share group with no members forget some topics. It
// returns the outcome for those in which the group had state.
func (c *Coordinator) DeleteShareOffsets(ctx context.Context, id string, topics []protocol.UUID) (map[protocol.UUID]error, error) {
	return c.deleteShareTopics(ctx, id, func(topic protocol.UUID) bool { return slices.Contains(topics, topic) })
}

func (c *Coordinator) deleteShareState(ctx context.Context, id string) error {
	outcomes, err := c.deleteShareTopics(ctx, id, func(protocol.UUID) bool { return true })
	for _, outcome := range outcomes {
		err = cmp.Or(err, outcome)
	}
	return err
}

func (c *Coordinator) deleteShareTopics(ctx context.Context, id string, wanted func(protocol.UUID) bool) (map[protocol.UUID]error, error) {
	commands, results, err := c.changeShareState(ctx, id, (*groups.State).Share, func(group *share.Group) ([]sharestate.Command, error) {
		return group.PlanDeletion(wanted)
	})
	outcomes := map[protocol.UUID]error{}
	for i, result := range results {
		outcomes[commands[i].TopicID] = cmp.Or(outcomes[commands[i].TopicID], result.Err)
	}
	return outcomes, err
}

// changeShareState commits a group's plan, sends its commands, and commits what came of them.
func (c *Coordinator) changeShareState(ctx context.Context, id string, find shareGroupFinder, plan func(*share.Group) ([]sharestate.Command, error)) ([]sharestate.Command, []sharestate.Result, error) {
	unlock, err := c.shareLocks.lock(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	commands, err := onShareGroup(ctx, c, id, find, plan)
	if err != nil || len(commands) == 0 {
		return nil, nil, err
	}
	results := c.shareCluster.Do(ctx, commands)
	_, err = onShareGroup(ctx, c, id, (*groups.State).Share, func(group *share.Group) (struct{}, error) {
		return struct{}{}, group.RecordResults(commands, results)
	})
	return commands, results, err
}

// groupLocks lets one change of each group's state be under way at a time, so that a
// deletion cannot overtake the creation that follows it.
type groupLocks struct{ held sync.Map }

func (l *groupLocks) lock(ctx context.Context, id string) (unlock func(), err error) {
	over := make(chan struct{})
	for {
		other, busy := l.held.LoadOrStore(id, over)
		if !busy {
			return func() { l.held.Delete(id); close(over) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, protocol.Errorf(kerr.CoordinatorNotAvailable, "an earlier change to group %q is still under way", id)
		}
	}
}
