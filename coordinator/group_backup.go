package coordinator

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/internal/share"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/protocol"
)

// GroupOffsets is a group and what it has committed.
type GroupOffsets struct {
	ID     string
	Type   protocol.GroupType
	Topics []kmsg.OffsetFetchResponseGroupTopic
}

// AllOffsets returns the groups in one partition of __consumer_offsets, as of one moment.
func (c *Coordinator) AllOffsets(ctx context.Context, partition int32) (all []GroupOffsets, err error) {
	commit, err := c.groups.Begin(ctx, partition, func(state *groups.State) error {
		for _, listed := range state.AppendListing(nil) {
			topics, err := state.Fetch(&kmsg.OffsetFetchRequestGroup{Group: listed.Group, MemberEpoch: -1}, false)
			if err != nil {
				return err
			}
			all = append(all, GroupOffsets{listed.Group, protocol.ListedGroupType(listed.GroupType), topics})
		}
		return nil
	})
	return all, cmp.Or(err, commit.Wait(ctx))
}

// Seeder gives groups their offsets in a cluster whose coordinators have never run.
type Seeder struct {
	// Write takes a record for the partition of an internal topic that [PartitionFor] gives shardKey.
	Write func(topic, shardKey string, key, value []byte)
}

// Commit writes a committed offset, whose retention counts from now.
func (s Seeder) Commit(group string, at offsets.Partition) {
	key := kmsg.OffsetCommitKey{Version: 1, Group: group, Topic: at.Topic, Partition: at.Partition}
	value := kmsg.OffsetCommitValue{
		Version: 4, Offset: at.Offset, LeaderEpoch: at.LeaderEpoch, Metadata: at.Metadata, CommitTimestamp: time.Now().UnixMilli(), TopicID: at.TopicID,
	}
	s.Write(protocol.ConsumerOffsetsTopic, group, key.AppendTo(nil), value.AppendTo(nil))
}

// ShareGroup writes a share group that has no members.
func (s Seeder) ShareGroup(group string, starts []offsets.Partition) {
	const epoch = 2
	var partitions []assign.Partition
	names := map[protocol.UUID]string{}
	for _, start := range starts {
		partitions, names[start.TopicID] = append(partitions, assign.Partition{Topic: start.TopicID, Index: start.Partition}), start.Topic
		state := sharestate.Key{Group: group, TopicID: start.TopicID, Partition: start.Partition}
		key, value := state.FirstRecord(epoch, start.Offset)
		s.Write(protocol.ShareGroupStateTopic, state.String(), key, value)
	}
	for _, r := range share.EmptyGroup(group, epoch, assign.NewSet(partitions), names) {
		s.Write(protocol.ConsumerOffsetsTopic, group, r.Key, r.Value)
	}
}
