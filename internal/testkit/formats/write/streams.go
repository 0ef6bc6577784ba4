package main

import "github.com/twmb/franz-go/pkg/kmsg"

// writeStreamsGroup leaves a member that runs every task of a topology with a changelog.
func (s *scribe) writeStreamsGroup() {
	none := []kmsg.TaskIDs{}
	join := &kmsg.StreamsGroupHeartbeatRequest{
		Group: "streams", MemberID: "member", ProcessID: new("process"), RebalanceTimeoutMillis: 60_000,
		ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		UserEndpoint: &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: "host", Port: 8080},
		ClientTags:   []kmsg.StreamsGroupHeartbeatRequestClientTag{{Key: "zone", Value: "east"}},
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{"orders"}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: "streams-changelog"}}},
		}},
	}
	var epoch int32
	s.await(func() bool {
		response := must(join.RequestWith(s.ctx, s.client.Broker(1)))
		checkCode(response.ErrorCode)
		epoch = response.MemberEpoch
		return len(response.ActiveTasks) > 0
	})
	s.commit("streams", "member", epoch, 1)
}
