package endtoend

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
)

func TestAResetCoversAllTopicsAndStoresWhatWasPreviewed(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 2), brokertest.Topic("u", 1), brokertest.Setting("offsets.topic.num.partitions", "1"))
	for _, dryRun := range []string{"true", "false"} {
		require.Contains(t, s.expect(http.StatusNotFound, `POST groups/g/offsets {"topic":"t","to":"latest","dryRun":`+dryRun+"}"), "no group")
	}
	s.expect(http.StatusNotFound, "GET groups/g")
	s.expect(http.StatusOK, `POST groups/g/offsets {"topic":"t","partitions":[0],"to":"earliest","create":true}`)
	s.expect(http.StatusOK, `POST groups/g/offsets {"topic":"u","to":"earliest"}`)
	s.expect(http.StatusOK, `POST topics/u/records {}`)

	preview := fetchJSON[struct{ Offsets json.RawMessage }](s, `POST groups/g/offsets {"to":"latest","dryRun":true}`).Offsets
	require.JSONEq(t, `[{"topic":"t","partition":0,"from":0,"offset":0,"start":0,"end":0},{"topic":"t","partition":1,"from":null,"offset":0,"start":0,"end":0},
		{"topic":"u","partition":0,"from":0,"offset":1,"start":0,"end":1}]`, string(preview))
	s.expect(http.StatusOK, `POST topics/u/records {}`)
	apply := fmt.Sprintf(`POST groups/g/offsets {"offsets":%s}`, preview)
	require.Contains(t, s.expect(http.StatusOK, apply), `"from":0,"offset":1,"start":0,"end":2`)
	require.Contains(t, s.expect(http.StatusOK, "GET groups/g"), `"committed":1,"fetched":-1,"end":2,"lag":1`)
	require.Contains(t, s.expect(http.StatusConflict, apply), "the group's offset in t-1 has changed")

	for _, body := range []string{
		`{"offsets":[]}`, `{"offsets":[{"topic":"t"}]}`, `{"offsets":[{"topic":"t","offset":0},{"topic":"t","offset":0}]}`,
		`{"to":"latest","offsets":[{"topic":"t","offset":0}]}`, `{"to":"latest","partitions":[0]}`,
	} {
		s.expect(http.StatusBadRequest, "POST groups/g/offsets "+body)
	}
	s.expect(http.StatusOK, "DELETE groups/g")
	s.expect(http.StatusNotFound, apply)
}

func TestGroupsWithAnyNameOpenResetAndAreDeletedOnEveryBroker(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(2), brokertest.Topic("t", 1), brokertest.Setting("offsets.topic.num.partitions", "2"))
	s.expect(http.StatusNotFound, "DELETE groups/g")
	var start kadm.Offsets
	start.AddOffset("t", 0, 0, -1)
	admin := kadm.NewClient(s.kafka())
	for _, id := range []string{"/", ".", "..", "-", ""} {
		require.NoError(t, admin.CommitAllOffsets(t.Context(), id, start))
		name := "?name=" + url.QueryEscape(id)
		require.Equal(t, id, fetchJSON[struct{ Group string }](s, "GET groups/-"+name).Group)
		s.expect(http.StatusOK, "POST groups/-/offsets"+name+` {"to":"latest"}`)
		s.expect(http.StatusOK, "DELETE groups/-"+name)
		s.expect(http.StatusNotFound, "DELETE groups/-"+name)
	}
	require.Contains(t, s.expect(http.StatusOK, "GET groups"), `"groups":[]`)
}

func TestEveryTypeOfGroupIsDeletedOnceItIsEmpty(t *testing.T) {
	t.Parallel()
	s := openStreamsSite(t, brokertest.Brokers(2), brokertest.Setting("share.coordinator.state.topic.num.partitions", "1"))
	s.expect(http.StatusOK, `POST topics/t/records {}`)
	// The broker that serves HTTP must pass each request on.
	client := s.kafka()
	admin := kadm.NewClient(client)
	require.NoError(t, admin.FindGroupCoordinators(bounded(t), "app").Error())
	_, err := admin.AlterPartitionAssignments(t.Context(), kadm.AlterPartitionAssignmentsReq{"__consumer_offsets": {0: {2}}})
	require.NoError(t, err)
	for _, join := range []kmsg.Request{streamsJoin("t", 0), &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: "queue", MemberID: "m", SubscribedTopicNames: []string{"t"}}} {
		eventually(t, func(t *assert.CollectT) {
			switch response := ask[kmsg.Response](t, s.Addrs()[1], join).(type) {
			case *kmsg.StreamsGroupHeartbeatResponse:
				require.Zero(t, response.ErrorCode)
			case *kmsg.ShareGroupHeartbeatResponse:
				require.Zero(t, response.ErrorCode)
			}
		})
	}
	// A static member stays in its group after it has closed.
	for id, options := range map[string][]kgo.Opt{"old": nil, "new": {kgo.ServerSideBalancer()}} {
		member := s.kafka(append(options, kgo.ConsumerGroup(id), kgo.ConsumeTopics("t"), kgo.InstanceID("instance"))...)
		require.NoError(t, member.CommitRecords(t.Context(), member.PollRecords(t.Context(), 1).Records()...))
		member.Close()
	}
	for id, kind := range map[string]string{"old": "classic", "new": "consumer", "queue": "share", "app": "streams"} {
		group := fetchJSON[struct {
			Type       string
			MemberList []struct{ ID string }
		}](s, "GET groups/"+id)
		require.Equal(t, kind, group.Type)
		require.Contains(t, s.expect(http.StatusConflict, "DELETE groups/"+id), "has members")
		s.expect(http.StatusOK, "DELETE groups/"+id+"/members/"+url.PathEscape(group.MemberList[0].ID))
		s.expect(http.StatusOK, "DELETE groups/"+id)
		s.expect(http.StatusNotFound, "GET groups/"+id)
	}
}

func TestWhatDeadBrokersHeldIsUnknownAndNotZero(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Settings(map[string]string{"offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": "1"}))
	admin := kadm.NewClient(s.kafka())
	require.NoError(t, admin.FindGroupCoordinators(bounded(t), "g").Error())
	_, err := admin.AlterPartitionAssignments(t.Context(), kadm.AlterPartitionAssignmentsReq{"__consumer_offsets": {0: {1}}})
	require.NoError(t, err)
	eventually(t, func(t *assert.CollectT) {
		require.Contains(t, s.expect(http.StatusOK, "GET topics/__consumer_offsets"), `"leader":1,"replicas":[1]`)
	})
	s.expect(http.StatusCreated, `POST topics {"name":"t","partitions":3,"replicas":1}`)
	for partition := range 3 {
		s.expect(http.StatusOK, fmt.Sprintf(`POST topics/t/records {"partition":%d}`, partition))
	}
	s.expect(http.StatusOK, `POST groups/g/offsets {"topic":"t","to":"earliest","create":true}`)
	require.Contains(t, s.expect(http.StatusOK, "GET /metrics"), `klamm_group_lag_records{group="g",topic="t"} 3`)

	nodes := testhook.Of(s.Cluster)
	require.NoError(t, nodes.Kill(2))
	require.NoError(t, nodes.Kill(3))
	require.Regexp(t, `"id":1,"state":"up".*"id":2,"state":"down".*"leaders":0.*"id":3,"state":"down"`, s.expect(http.StatusOK, "GET brokers"))
	require.Regexp(t, `"lag":null,.*"catchUpSeconds":null,"knownLag":1,"offline":2,.*"kind":"no-controller","severity":"critical".*2 of 3 brokers are down`,
		s.expect(http.StatusOK, "GET groups/g"))
	s.expect(http.StatusNotFound, "GET groups/other")
	metrics := s.expect(http.StatusOK, "GET /metrics")
	require.NotContains(t, metrics, "klamm_group_lag_records{")
	require.Contains(t, metrics, `klamm_group_lag_unknown_partitions{group="g",topic="t"} 2`)
}
