package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

// begin leaves a transaction open after its records in partition 0 of topic t.
func (s shell) begin(id string, values ...string) *kgo.Client {
	s.t.Helper()
	producer := s.client(kgo.TransactionalID(id), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	require.NoError(s.t, producer.BeginTransaction())
	for _, value := range values {
		require.NoError(s.t, producer.ProduceSync(s.t.Context(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
	}
	return producer
}

// transact returns once a transaction's marker is in the log, which consume -e waits for.
func (s shell) transact(end kgo.TransactionEndTry, values ...string) {
	s.t.Helper()
	require.NoError(s.t, s.begin("writer", values...).EndTransaction(s.t.Context(), end))
	s.run("consume t -e")
}

// gauge is a cluster with a topic t, whose group g has its lag asked in every way there is.
type gauge struct {
	shell
	cluster *brokertest.Cluster
}

func newGauge(t *testing.T) gauge {
	cluster := brokertest.Start(t, brokertest.HTTP(), brokertest.Faults(), brokertest.Topic("t", 1))
	return gauge{shell{t, cluster.Addrs()[0]}, cluster}
}

func (g gauge) get(path string) []byte {
	response, err := http.Get("http://" + g.cluster.HTTPAddr() + path)
	require.NoError(g.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(g.t, err)
	return body
}

func (g gauge) shows(want int) {
	g.t.Helper()
	require.EqualValues(g.t, want, g.rows("groups")[0]["lag"], "klamm groups")
	require.EqualValues(g.t, want, g.rows("groups lag g")[0]["lag"], "klamm groups lag")
	var doctor struct{ Groups []struct{ Lag int } }
	require.NoError(g.t, json.Unmarshal(g.get("/api/v1/doctor"), &doctor))
	require.Equal(g.t, want, doctor.Groups[0].Lag, "the doctor")
	var page struct{ LagHistory []struct{ Lag int } }
	require.NoError(g.t, json.Unmarshal(g.get("/api/v1/groups/g"), &page))
	if points := page.LagHistory; g.rows("groups lag g")[0]["committed"] != nil {
		require.Equal(g.t, want, points[len(points)-1].Lag, "the console's chart")
	}
	require.Contains(g.t, string(g.get("/metrics")), fmt.Sprintf("klamm_group_lag_records{group=\"g\",topic=\"t\"} %d\n", want))
}

func TestMarkersAndAbortedRecordsAreNoLagAnywhere(t *testing.T) {
	t.Parallel()
	g := newGauge(t)
	g.transact(kgo.TryCommit, "a", "b")
	g.run("groups reset g -t t --to 2 --execute")
	g.shows(0)
	large := strings.Repeat("x", 100<<10)
	g.transact(kgo.TryAbort, large, large, large)
	g.shows(0)
	g.pipe("c\n", "produce t")
	g.shows(1)
	g.run("groups reset g --to latest --execute")
	g.begin("open", "d", "e")
	g.shows(2)
}

func TestDeletedRecordsAreNoLagAnywhere(t *testing.T) {
	t.Parallel()
	g := newGauge(t)
	g.pipe(strings.Repeat("x\n", 1000), "produce t")
	g.run("groups reset g -t t --to 100 --execute")
	g.shows(900)
	deleted, err := kadm.NewClient(g.client()).DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: "t", At: 900}}.Offsets())
	require.NoError(t, err)
	require.NoError(t, deleted.Error())
	g.shows(100)
}

func TestAMemberWithNoCommitHasAllItsRecordsAsLagEverywhere(t *testing.T) {
	t.Parallel()
	g := newGauge(t)
	g.pipe("a\nb\nc\n", "produce t")
	member := g.client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit())
	require.NotEmpty(t, member.PollFetches(t.Context()).Records())
	g.shows(3)
	require.Contains(t, g.notes("", "groups"), "group g has no commit")
}

func TestLagOutlastsALeadersMoveAndNeedsNoRightToRead(t *testing.T) {
	t.Parallel()
	g := newGauge(t)
	g.transact(kgo.TryCommit, "a")
	g.run("groups reset g -t t --to 1 --execute")
	_, err := g.cluster.Faults().Disturb(broker.Requests{API: "Fetch", Error: "NOT_LEADER_OR_FOLLOWER", Times: 2})
	require.NoError(t, err)
	require.EqualValues(t, 0, g.rows("groups")[0]["lag"])

	_, err = g.cluster.Faults().Disturb(broker.Requests{API: "Fetch", Error: "TOPIC_AUTHORIZATION_FAILED"})
	require.NoError(t, err)
	require.EqualValues(t, 1, g.rows("groups")[0]["lag"])
	require.Contains(t, g.notes("", "groups"), "Without Read on topic t")
}
