package rig

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// StreamsMember speaks for a stream thread, on Kafka or on Klamm. Its application reads a topic
// that is named like its group, repartitions it through GROUP-by-key-repartition, and keeps GROUP-counts-changelog.
type StreamsMember struct {
	// Request is the next heartbeat. Its tasks are those that the member was last given.
	Request kmsg.StreamsGroupHeartbeatRequest
	t       testing.TB
}

// NewStreamsMember returns a member that has yet to join, in a process of its own.
func NewStreamsMember(t testing.TB, group, id string) *StreamsMember {
	byKey, none := group+"-by-key-repartition", []kmsg.TaskIDs{}
	return &StreamsMember{t: t, Request: kmsg.StreamsGroupHeartbeatRequest{
		Group: group, MemberID: id, ProcessID: &id, RebalanceTimeoutMillis: 600_000, ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		UserEndpoint: &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: id, Port: 8080},
		ClientTags:   []kmsg.StreamsGroupHeartbeatRequestClientTag{{Key: "zone", Value: id}},
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{group}, RepartitionSinkTopics: []string{byKey}},
			{
				SubtopologyID: "1", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: byKey}},
				StateChangelogTopics: []kmsg.TopicInfo{{Topic: group + "-counts-changelog", Configs: []kmsg.TopicInfoConfig{{Key: "cleanup.policy", Value: "compact"}}}},
				CopartitionGroups:    []kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup{{RepartitionSourceTopics: []int16{0}}},
			},
		}},
	}}
}

// Heartbeat sends the request, and reports whether the group's coordinator was there to take it.
func (m *StreamsMember) Heartbeat(client *kgo.Client) bool {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), Patience)
	defer cancel()
	request := m.Request
	if request.MemberEpoch != 0 {
		request.Topology = nil
	}
	found := kadm.NewClient(client).FindGroupCoordinators(ctx, request.Group)[request.Group]
	if found.Err != nil {
		return false
	}
	response, err := request.RequestWith(ctx, client.Broker(int(found.NodeID)))
	require.NoError(m.t, err)
	if err = kerr.ErrorForCode(response.ErrorCode); kerr.IsRetriable(err) {
		return false
	}
	require.NoError(m.t, err)
	if m.Request.MemberEpoch = response.MemberEpoch; response.ActiveTasks != nil {
		m.Request.ActiveTasks, m.Request.StandbyTasks, m.Request.WarmupTasks = response.ActiveTasks, response.StandbyTasks, response.WarmupTasks
	}
	return true
}

// Join sends heartbeats until the member has active tasks.
func (m *StreamsMember) Join(node *Node, client *kgo.Client) {
	node.Await("a streams member to get its tasks", func() bool { return m.Heartbeat(client) && len(m.Request.ActiveTasks) > 0 })
}
