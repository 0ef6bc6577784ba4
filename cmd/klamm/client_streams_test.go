package main

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestStreamsGroupIsDescribedAndWaitedFor(t *testing.T) {
	w := newWaiting(t, brokertest.Setting("group.streams.initial.rebalance.delay.ms", "0"), brokertest.Setting("group.streams.assignment.interval.ms", "0"))
	w.commit(0, 0)
	none, client := []kmsg.TaskIDs{}, w.client()
	join := &kmsg.StreamsGroupHeartbeatRequest{
		Group: "g", MemberID: "thread-1", RebalanceTimeoutMillis: 60_000, ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{"t", "narrow"}},
		}},
	}
	heartbeat := func() int32 {
		joined, err := join.RequestWith(t.Context(), client.SeedBrokers()[0])
		require.NoError(t, err)
		require.Zero(t, joined.ErrorCode)
		return joined.MemberEpoch
	}
	heartbeat()
	w.timesOut("--stable", "NotReady")

	_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "narrow")
	require.NoError(t, err)
	epoch := heartbeat()
	w.ends("--stable")
	require.Regexp(t, `narrow +0 .*thread-1\n.* t +0 .*thread-1\n.* t +1 .*thread-1\n$`, w.pipe("", "groups describe g"))

	w.pipe("a\n", "produce t --partition 0")
	w.timesOut("", "a backlog of 1 record in partition t-0")
	commit := &kmsg.OffsetCommitRequest{Group: "g", MemberID: "thread-1", Generation: epoch, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: "t", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}}},
	}}
	topics, err := kadm.NewClient(client).ListTopics(t.Context(), "t")
	require.NoError(t, err)
	commit.Topics[0].TopicID = topics["t"].ID
	_, err = commit.RequestWith(t.Context(), client)
	require.NoError(t, err)
	w.ends("")
}
