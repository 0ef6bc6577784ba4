package endtoend

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
)

func openStreamsSite(t *testing.T, options ...brokertest.Option) site {
	return openSite(t, append(options, brokertest.Topic("t", 2), brokertest.Settings(map[string]string{
		"offsets.topic.num.partitions": "1", "group.streams.initial.rebalance.delay.ms": "0", "group.streams.assignment.interval.ms": "0",
	}))...)
}

// streamsJoin returns the first heartbeat of a member whose one subtopology reads a topic and has the changelog "log".
func streamsJoin(source string, replicationFactor int16) *kmsg.StreamsGroupHeartbeatRequest {
	none := []kmsg.TaskIDs{}
	return &kmsg.StreamsGroupHeartbeatRequest{
		Group: "app", MemberID: "thread", RebalanceTimeoutMillis: 60_000, ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{
			SubtopologyID: "0", SourceTopics: []string{source}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: "log", ReplicationFactor: replicationFactor}},
		}}},
	}
}

// joinUntil repeats a member's first heartbeat until its response is as wanted.
func (s site) joinUntil(join *kmsg.StreamsGroupHeartbeatRequest, wanted func(*kmsg.StreamsGroupHeartbeatResponse) bool) (response *kmsg.StreamsGroupHeartbeatResponse) {
	require.NoError(s.t, kadm.NewClient(s.kafka()).FindGroupCoordinators(bounded(s.t), join.Group).Error())
	eventually(s.t, func(t *assert.CollectT) {
		response = ask[*kmsg.StreamsGroupHeartbeatResponse](t, s.Addrs()[0], join)
		require.True(t, wanted(response), "%+v", response)
	})
	return response
}

func hasTasks(response *kmsg.StreamsGroupHeartbeatResponse) bool {
	return len(response.ActiveTasks) > 0
}

func TestStreamsGroupIsShownEvictedFromAndResetOverHTTP(t *testing.T) {
	t.Parallel()
	s := openStreamsSite(t)
	s.expect(http.StatusOK, `POST topics/t/records {"value":"v"}`)
	s.joinUntil(streamsJoin("t", 0), hasTasks)

	shown := s.expect(http.StatusOK, "GET groups/app")
	require.Contains(t, shown, `"type":"streams","state":"Stable","members":1,"lag":1,`)
	require.Contains(t, shown, `"assigned":{"t":[0,1]}`)
	records := s.expect(http.StatusOK, "GET topics/__consumer_offsets/records")
	for _, kind := range []string{"group", "topology", "member", "target-epoch", "target-assignment", "current-assignment"} {
		require.Contains(t, records, "streams-"+kind)
	}
	require.Contains(t, records, "changelogs")

	reset := `POST groups/app/offsets {"topic":"t","to":"latest"}`
	s.expect(http.StatusConflict, reset)
	s.expect(http.StatusNotFound, "DELETE groups/app/members/stranger")
	s.expect(http.StatusOK, "DELETE groups/app/members/thread")
	s.expect(http.StatusOK, reset)
	require.Contains(t, s.expect(http.StatusOK, "GET groups/app"), `"type":"streams","state":"Empty","members":0,"lag":0,`)
}

func TestStreamsMemberIsToldWhyItsInternalTopicIsNotCreated(t *testing.T) {
	t.Parallel()
	response := openStreamsSite(t).joinUntil(streamsJoin("t", 3), func(r *kmsg.StreamsGroupHeartbeatResponse) bool { return r.ErrorCode == 0 })
	require.Regexp(t, "creating log failed: .*replica", response.Status[0].StatusDetail)
}

func TestStreamsApplicationFindsItsInternalTopicsAfterAReset(t *testing.T) {
	t.Parallel()
	s := openStreamsSite(t, brokertest.Topic("wide", 3), brokertest.Faults())
	// The second round meets a hidden changelog that fits, and the third one that is too narrow.
	for _, source := range []string{"t", "t", "wide"} {
		s.joinUntil(streamsJoin(source, 0), hasTasks)
		topics, err := kadm.NewClient(connect(t, s.Addrs())).ListTopics(bounded(t))
		require.NoError(t, err)
		require.Len(t, topics["log"].Partitions, len(topics[source].Partitions))
		s.expect(http.StatusOK, "DELETE groups/app/members/thread")
		require.NoError(t, s.Reset(bounded(t)))
	}
}

func TestStreamsGroupsCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	s := openStreamsSite(t, brokertest.Setting("group.coordinator.rebalance.protocols", "classic,consumer"))
	require.Equal(t, kerr.UnsupportedVersion.Code, ask[*kmsg.StreamsGroupHeartbeatResponse](t, s.Addrs()[0], streamsJoin("t", 0)).ErrorCode)
}
