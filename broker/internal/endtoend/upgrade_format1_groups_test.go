package endtoend

import (
	"fmt"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func (o *opened) checkOffsets() {
	for group, want := range map[string][]string{
		"memberless": {"orders-0 at 2 in epoch 0: note of memberless"},
		"classic":    {"orders-0 at 3 in epoch 0: note of classic"},
		"consumer":   {"orders-0 at 4 in epoch 0: note of consumer"},
		"committed":  {"orders-0 at 7 in epoch -1: "},
		"aborted":    nil, "open": nil, "deleted": nil,
	} {
		offsets, err := o.admin.FetchOffsets(kadm.RequireStable(o.ctx), group)
		require.NoError(o.t, err)
		var got []string
		offsets.Each(func(r kadm.OffsetResponse) {
			got = append(got, fmt.Sprintf("%s-%d at %d in epoch %d: %s", r.Topic, r.Partition, r.At, r.LeaderEpoch, r.Metadata))
		})
		require.Equal(o.t, want, got, group)
	}
	groups, err := o.admin.ListGroups(o.ctx)
	require.NoError(o.t, err)
	require.Subset(o.t, groups.Groups(), []string{"memberless", "classic", "consumer", "share", "committed"})
	require.NotContains(o.t, groups.Groups(), "deleted")
}

// The member of each kind of group goes on as if nothing had happened.

func (o *opened) checkClassicGroup() {
	conn := o.dial()
	g := wiretest.Ask[*kmsg.DescribeGroupsResponse](o.t, conn, 5, &kmsg.DescribeGroupsRequest{Groups: []string{"classic"}}).Groups[0]
	require.Equal(o.t, []any{"Stable", "consumer", "range", 1}, []any{g.State, g.ProtocolType, g.Protocol, len(g.Members)})
	m := g.Members[0]
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"orders"}}
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "orders", Partitions: []int32{0, 1}}}}
	require.Equal(o.t, []any{new("static"), "scribe", subscription.AppendTo(nil), assignment.AppendTo(nil)}, []any{m.InstanceID, m.ClientID, m.ProtocolMetadata, m.MemberAssignment})
	heartbeat := &kmsg.HeartbeatRequest{Group: "classic", Generation: 1, MemberID: m.MemberID, InstanceID: m.InstanceID}
	require.Zero(o.t, wiretest.Ask[*kmsg.HeartbeatResponse](o.t, conn, 4, heartbeat).ErrorCode)
}

func (o *opened) checkConsumerGroup() {
	conn := o.dial()
	g := wiretest.Ask[*kmsg.ConsumerGroupDescribeResponse](o.t, conn, 1, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{"consumer"}}).Groups[0]
	require.Equal(o.t, []any{"Stable", int32(2), int32(2), 1}, []any{g.State, g.Epoch, g.AssignmentEpoch, len(g.Members)})
	m := g.Members[0]
	require.Equal(o.t, []any{"member", int32(2), new("rack"), []string{"orders"}, new("retr.*")}, []any{m.MemberID, m.MemberEpoch, m.RackID, m.SubscribedTopics, m.SubscribedTopicRegex})
	for _, assignment := range []kmsg.Assignment{m.Assignment, m.TargetAssignment} {
		assigned := map[string][]int32{}
		for _, topic := range assignment.TopicPartitions {
			assigned[topic.Topic] = topic.Partitions
		}
		require.Equal(o.t, map[string][]int32{"orders": {0, 1}, "retries": {0}}, assigned)
	}
	heartbeat := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	heartbeat.Group, heartbeat.MemberID, heartbeat.MemberEpoch = "consumer", m.MemberID, m.MemberEpoch
	require.Zero(o.t, wiretest.Ask[*kmsg.ConsumerGroupHeartbeatResponse](o.t, conn, 1, heartbeat).ErrorCode)
}

func (o *opened) checkShareGroup() {
	conn := o.dial()
	g := wiretest.Ask[*kmsg.ShareGroupDescribeResponse](o.t, conn, 1, &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{"share"}}).Groups[0]
	require.Len(o.t, g.Members, 1)
	m := g.Members[0]
	require.Len(o.t, m.Assignment.TopicPartitions, 1)
	jobs := m.Assignment.TopicPartitions[0]
	require.Equal(o.t, []any{"member", []string{"jobs"}, "jobs", []int32{0}}, []any{m.MemberID, m.SubscribedTopicNames, jobs.Topic, jobs.Partitions})
	heartbeat := &kmsg.ShareGroupHeartbeatRequest{GroupID: "share", MemberID: m.MemberID, MemberEpoch: m.MemberEpoch}
	require.Zero(o.t, wiretest.Ask[*kmsg.ShareGroupHeartbeatResponse](o.t, conn, 1, heartbeat).ErrorCode)

	fetched := wiretest.Ask[*kmsg.ShareFetchResponse](o.t, conn, 1, &kmsg.ShareFetchRequest{
		GroupID: new("share"), MemberID: &m.MemberID, MaxWaitMillis: 30_000, MinBytes: 1, MaxBytes: 1 << 20, MaxRecords: 10,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: jobs.TopicID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	}).Topics[0].Partitions[0]
	require.Zero(o.t, fetched.ErrorCode)
	require.Equal(o.t, []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{
		{FirstOffset: 1, LastOffset: 1, DeliveryCount: 2}, {FirstOffset: 4, LastOffset: 4, DeliveryCount: 1},
	}, fetched.AcquiredRecords, "the released record comes again, and the settled ones do not")

	progress := wiretest.Ask[*kmsg.DescribeShareGroupOffsetsResponse](o.t, conn, 1, &kmsg.DescribeShareGroupOffsetsRequest{
		Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: "share"}},
	}).Groups[0].Topics
	require.Len(o.t, progress, 1)
	require.Equal(o.t, []int64{1, 2}, []int64{progress[0].Partitions[0].StartOffset, progress[0].Partitions[0].Lag})
}
