package endtoend

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
)

func TestATopicIsCreatedDescribedAndDeleted(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3))
	s.expect(http.StatusCreated, `POST topics {"name":"t","partitions":3,"replicas":2,"settings":{"retention.ms":"123456"}}`)
	for partition := range 3 {
		s.expect(http.StatusOK, fmt.Sprintf(`POST topics/t/records {"partition":%d,"value":"v"}`, partition))
	}
	described := s.expect(http.StatusOK, "GET topics/t")
	require.Contains(t, described, `"partitionCount":3,"replicas":2,"underReplicated":0,"offline":0,"records":3`)
	require.Equal(t, 3, strings.Count(described, `"start":0,"end":1,"segments":1`))
	require.Contains(t, described, `{"name":"retention.ms","value":"123456","own":true}`)
	require.Equal(t, 3, strings.Count(s.expect(http.StatusOK, "GET brokers"), `"leaders":1,"replicas":2,"outOfSync":0,"disks":[{`))
	s.expect(http.StatusOK, "DELETE topics/t")
	require.JSONEq(t, `{"topics":[]}`, s.expect(http.StatusOK, "GET topics"))
}

func TestBadRequestsAreExplainedInJSON(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	for _, c := range []struct {
		status     int
		line, says string
	}{
		{404, "GET nothing", "nothing at"},
		{404, "GET /console/nothing.js", "no file"},
		{405, "PUT topics", "GET or POST"},
		{404, "GET doctor?group=g", "no group"},
		{404, "GET groups/g", "no group"},
		{404, "DELETE groups/g/members/m", "no member"},
		{404, "GET topics/u/records", "no topic"},
		{404, "GET /debug/pprof/heap", "--pprof"},
		{409, `POST topics {"name":"t"}`, "exists"},
		{400, `POST topics {"name":"u","replicas":2}`, "broker"},
		{400, `POST topics {"name":"u","settings":{"retention.ms":"soon"}}`, "retention.ms"},
		{400, `POST topics {"name":"u","partition":3}`, "unknown field"},
		{400, `POST topics {"name":`, "JSON"},
		{400, "GET topics/t/records?limit=0", "limit"},
		{400, "GET topics/t/records?partition=1", "partition"},
		{400, "GET topics/t/records?time=noon", "RFC 3339"},
		{400, "GET topics/t/records?offset=1&time=2", "exclude"},
		{400, "GET topics/t/tail?cursor=0:-1", "cursor"},
		{404, "GET topics/t/tail?cursor=5:0", "no partition 5"},
		{404, `POST topics/t/records {"partition":-1}`, "no partition"},
		{400, `POST topics/t/records {"value":"f","encoding":"hex"}`, "hex digits"},
		{413, `POST topics/t/records {"value":"` + strings.Repeat("v", 2<<20) + `"}`, ""},
		{400, `POST groups/g/offsets {"topic":"t","to":"offset"}`, "offset"},
		{400, `POST groups/g/offsets {"topic":"t","to":"latest","time":"5"}`, "time"},
	} {
		require.Regexp(t, `^\{"error":".*`+c.says, s.expect(c.status, c.line))
	}
	require.NoError(t, kadm.NewClient(s.kafka()).CommitAllOffsets(bounded(t), "g", kadm.Offsets{"t": {0: {Topic: "t"}}}))
	for _, line := range []string{
		"DELETE topics/__consumer_offsets", `POST topics/__consumer_offsets/empty {"dryRun":true}`, `POST topics/__consumer_offsets/partitions {"count":99}`,
	} {
		require.Contains(t, s.expect(http.StatusForbidden, line), "coordinator")
	}
}

func TestMembersOfEitherProtocolAreShownEvictedAndThenReset(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Topic("t", 1), brokertest.Setting("offsets.topic.num.partitions", "3"))
	for range 5 {
		s.expect(http.StatusOK, `POST topics/t/records {"value":"v"}`)
	}
	admin := kadm.NewClient(s.kafka())
	// The ids hash to each of the three partitions, and so to each broker.
	for id, kind := range map[string]string{"a/0": "classic", "a/1": "consumer", "a/2": "classic"} {
		// A static member stays in its group after it has closed, as a dead one does.
		options := []kgo.Opt{kgo.ConsumerGroup(id), kgo.ConsumeTopics("t"), kgo.InstanceID("instance"), kgo.DisableAutoCommit()}
		if kind == "consumer" {
			options = append(options, kgo.ServerSideBalancer())
		}
		client, route := s.kafka(options...), "groups/"+url.PathEscape(id)
		require.NoError(t, client.CommitRecords(t.Context(), client.PollRecords(t.Context(), 2).Records()...))
		group := fetchJSON[struct {
			Type       string
			Lag        int
			MemberList []struct{ ID string }
			LagHistory []struct{ Lag int }
			Rebalances []struct{ Cause string }
		}](s, "GET "+route)
		require.Equal(t, kind, group.Type)
		require.Equal(t, 3, group.Lag)
		require.Equal(t, 3, group.LagHistory[len(group.LagHistory)-1].Lag)
		require.NotEmpty(t, group.Rebalances)
		require.Contains(t, s.expect(http.StatusOK, "GET /metrics"), fmt.Sprintf(`klamm_group_lag_records{group=%q,topic="t"} 3`, id))
		client.Close()

		reset := "POST " + route + `/offsets {"topic":"t",`
		s.expect(http.StatusConflict, reset+`"to":"earliest"}`)
		s.expect(http.StatusOK, "DELETE "+route+"/members/"+url.PathEscape(group.MemberList[0].ID))
		for _, c := range []struct {
			to   string
			want int64
		}{{`"latest"`, 5}, {`"earliest","dryRun":true`, 5}, {`"time","time":"0"`, 0}, {`"offset","offset":99`, 5}, {`"offset","offset":4`, 4}} {
			s.expect(http.StatusOK, reset+`"to":`+c.to+"}")
			committed, err := admin.FetchOffsets(t.Context(), id)
			require.NoError(t, err)
			require.Equal(t, c.want, committed["t"][0].At, c.to)
		}
	}

	var decoded string
	for _, record := range fetchJSON[recordPage](s, "GET topics/__consumer_offsets/records?offset=0&limit=200").Records {
		require.Equal(t, "json", record.Key.Format)
		if record.Value != nil {
			require.Equal(t, "json", record.Value.Format, record.Key.Text)
			decoded += record.Key.Text + record.Value.Text
		}
	}
	require.Contains(t, decoded, `{"type":"offset-commit","group":"a/0","topic":"t","partition":0}{"offset":4,`)
	require.Contains(t, decoded, `"assigned":{"t":[0]}`)
	require.Contains(t, decoded, `"instanceId":"instance","rack":null,"clientId":"kgo"`)
}

func TestMetricsCountRequestsAndBytes(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 2))
	s.expect(http.StatusOK, `POST topics/t/records {"value":"`+strings.Repeat("v", 5000)+`"}`)
	s.expect(http.StatusOK, "GET topics/t/records")
	metrics := s.expect(http.StatusOK, "GET /metrics")
	for _, line := range []string{
		`requests_total{api="Produce",node="1"} 1`, `requests_total{api="JoinGroup",node="1"} 0`, `produced_bytes_total{node="1"} 5\d{3}`,
		`consumed_bytes_total{node="1"} 5\d{3}`, `leader_partitions{node="1"} 2`, `under_replicated_partitions{node="1"} 0`, `log_bytes{.*} 5\d{3}`,
	} {
		require.Regexp(t, "\nklamm_"+line+"\n", metrics)
	}
}

func TestHTTPWorksThroughWhicheverNodeIsRunning(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Topics(broker.Topic{Name: "t", Partitions: 1, Replicas: 3}))
	nodes := testhook.Of(s.Cluster)
	require.NoError(t, nodes.Stop(1))
	s.expect(http.StatusOK, "GET /readyz")
	require.Contains(t, s.expect(http.StatusOK, "GET brokers"), `"node":2,`)

	require.NoError(t, nodes.Kill(2))
	require.NoError(t, nodes.Kill(3))
	s.expect(http.StatusOK, "GET /healthz")
	s.expect(http.StatusServiceUnavailable, "GET /readyz")
	s.expect(http.StatusServiceUnavailable, "GET topics")
}

func TestATakenPortStopsTheStartUnlessItIsOptional(t *testing.T) {
	t.Parallel()
	config := broker.Config{Ephemeral: true, Listen: "127.0.0.1:0", HTTP: openSite(t).HTTPAddr()}
	_, err := broker.Start(t.Context(), config)
	require.ErrorContains(t, err, config.HTTP+" is already in use")

	var log bytes.Buffer
	config.HTTPOptional, config.Log = true, &log
	running, err := broker.Start(t.Context(), config)
	require.NoError(t, err)
	require.Empty(t, running.HTTPAddr())
	require.NoError(t, running.Close())
	require.Contains(t, log.String(), "running without the console")
}

func TestProfilesAreServedOnlyHere(t *testing.T) {
	t.Parallel()
	running, err := broker.Start(t.Context(), broker.Config{Ephemeral: true, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Pprof: true})
	require.NoError(t, err)
	defer running.Close()
	require.Contains(t, siteAt(t, nil, running.HTTPAddr()).expect(http.StatusOK, "GET /debug/pprof/goroutine?debug=1"), "goroutine profile")
	_, pattern := http.DefaultServeMux.Handler(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/debug/pprof/"}})
	require.Empty(t, pattern)
}
