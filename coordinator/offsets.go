package coordinator

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/protocol"
)

// CommitOffsets appends a commit, and sets Err on the offsets that it leaves
// out. The rest may be acknowledged once the pending write's Wait returns nil.
func (c *Coordinator) CommitOffsets(ctx context.Context, commit *offsets.Commit) (shard.Commit, error) {
	if commit.Transaction != nil && commit.Group == "" {
		return shard.Commit{}, errNoGroupID
	}
	return c.beginOnGroup(ctx, commit.Group, func(state *groups.State) error { return state.Commit(commit) })
}

// TryCommitOffsets is CommitOffsets outside a transaction, and never blocks. While
// the group's shard is loading it fails with COORDINATOR_LOAD_IN_PROGRESS.
func (c *Coordinator) TryCommitOffsets(commit *offsets.Commit) (shard.Commit, error) {
	partition, err := c.partitionOf(protocol.ConsumerOffsetsTopic, commit.Group)
	if err != nil {
		return shard.Commit{}, err
	}
	return c.groups.TryBegin(partition, func(state *groups.State) error { return state.Commit(commit) })
}

// WriteOffsetsMarker appends a transaction's marker to a partition of
// __consumer_offsets, which commits or discards the offsets that it holds there.
func (c *Coordinator) WriteOffsetsMarker(ctx context.Context, partition int32, marker protocol.Marker, transactionV2 bool) (shard.Commit, error) {
	return c.groups.Begin(ctx, partition, func(state *groups.State) error { return state.WriteMarker(marker, transactionV2) })
}

// FetchOffsets returns the offsets that a request names by topic name, or all
// of the group's if its topics are nil. With requireStable, an offset that an
// open transaction may change comes as UNSTABLE_OFFSET_COMMIT.
func (c *Coordinator) FetchOffsets(ctx context.Context, request *kmsg.OffsetFetchRequestGroup, requireStable bool) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
	return onGroup(ctx, c, request.Group, func(state *groups.State) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
		return state.Fetch(request, requireStable)
	})
}

// DeleteOffsets deletes a group's offsets for topics that it is not subscribed
// to, and returns the outcome for each partition.
func (c *Coordinator) DeleteOffsets(ctx context.Context, id string, partitions []protocol.TopicPartition) ([]error, error) {
	if id == "" {
		return nil, errNoGroupID
	}
	return onGroup(ctx, c, id, func(state *groups.State) ([]error, error) { return state.DeleteOffsets(id, partitions) })
}

// VisitCommitted passes on every offset of the groups that have committed, or
// been loaded, since the last call. It waits for nothing, and visit must not either.
func (c *Coordinator) VisitCommitted(visit func(group string, at protocol.TopicPartition, offset int64)) {
	for _, partition := range c.groups.Partitions() {
		// A shard that is loading or gone is left for the next call, or the next leader.
		_, _ = c.groups.TryBegin(partition, func(state *groups.State) error {
			state.VisitCommitted(visit)
			return nil
		})
	}
}
