package endtoend

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestAFailedLoginNamesOnlyAUserWhoExists(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Settings(settings{
		"listeners": "SASL_PLAINTEXT://127.0.0.1:0", "sasl.enabled.mechanisms": "SCRAM-SHA-256,SCRAM-SHA-512", "klamm.scram.users": `alice="alice" bob="bob"`,
	}))
	for _, name := range []string{"alice", "alice", "hunter2", "bob"} {
		s.as(name, "wrong").expect(http.StatusUnauthorized, "GET events")
	}
	var named []string
	for _, event := range s.as("alice", "alice").events("kind=login") {
		named = append(named, event.Details["user"])
		assert.Equal(t, "the credentials are not valid", event.Details["reason"])
		assert.Empty(t, event.Principal)
	}
	require.Equal(t, []string{"alice", "", "bob"}, named)
}

func TestAConsumerThatAssignsItsOwnPartitionsResetsNothing(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic(topic, 1), brokertest.Setting("offsets.topic.num.partitions", "1"))
	commit := func(clientID string, offsets ...int64) {
		client := kadm.NewClient(s.kafka(kgo.ClientID(clientID)))
		for _, offset := range offsets {
			require.NoError(t, client.CommitAllOffsets(t.Context(), "g", kadm.Offsets{topic: {0: {Topic: topic, At: offset, LeaderEpoch: -1}}}))
		}
	}
	commit("consumer", 5, 5, 9)
	commit("script", 2)
	commit("klamm", 2, 20)
	commit("adminclient-1", 30)
	var told []string
	for _, event := range s.events("kind=offsets") {
		told = append(told, string(event.Kind)+" "+event.ClientID+" "+event.Details["changes"])
	}
	require.Equal(t, []string{
		"offsets.committed consumer t-0: 5", "offsets.reset script t-0: 9 -> 2", "offsets.reset klamm t-0: 2 -> 20", "offsets.reset adminclient-1 t-0: 20 -> 30",
	}, told)
}

func TestEvictingAMemberIsAnEventAndLeavingIsNone(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic(topic, 1), brokertest.Settings(settings{"group.initial.rebalance.delay.ms": "0", "offsets.topic.num.partitions": "1"}))
	_, err := kadm.NewClient(s.kafka()).FetchOffsets(t.Context(), "g") // which waits for the coordinator
	require.NoError(t, err)
	member, operator := wiretest.Dial(t, s.Addrs()[0]), wiretest.Dial(t, s.Addrs()[0])
	member.ClientID, operator.ClientID = "member", "operator"
	join := func(version int16, instanceID *string) string {
		response := wiretest.Ask[*kmsg.JoinGroupResponse](t, member, version, &kmsg.JoinGroupRequest{
			Group: "g", InstanceID: instanceID, SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 600_000,
			ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p"}},
		})
		require.Zero(t, response.ErrorCode)
		return response.MemberID
	}
	leave := func(conn *wiretest.Conn, leaver kmsg.LeaveGroupRequestMember) {
		wiretest.Ask[kmsg.Response](t, conn, 3, &kmsg.LeaveGroupRequest{Group: "g", Members: []kmsg.LeaveGroupRequestMember{leaver}})
	}
	leave(member, kmsg.LeaveGroupRequestMember{MemberID: join(3, nil)})
	dynamic := join(3, nil)
	for range 2 { // the second finds nobody
		leave(operator, kmsg.LeaveGroupRequestMember{MemberID: dynamic})
	}
	join(5, new("static"))
	leave(operator, kmsg.LeaveGroupRequestMember{InstanceID: new("static")})
	overHTTP := join(3, nil)
	s.expect(http.StatusOK, "DELETE groups/g/members/"+overHTTP)

	sharing := wiretest.Ask[*kmsg.ShareGroupHeartbeatResponse](t, member, 1, &kmsg.ShareGroupHeartbeatRequest{GroupID: "s", MemberID: "sharer", SubscribedTopicNames: []string{topic}})
	require.Zero(t, sharing.ErrorCode)
	s.expect(http.StatusOK, "DELETE groups/s/members/sharer")

	var told []string
	for _, event := range s.events("kind=member") {
		told = append(told, event.Resource+" "+event.ClientID+" "+event.Details["members"])
	}
	require.Equal(t, []string{"group:g operator " + dynamic, "group:g operator static", "group:g klamm-http " + overHTTP, "group:s klamm-http sharer"}, told)
}
