package endtoend

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// metric returns the sum of the series of a name that have all the labels, or -1 if there is none.
func (s site) metric(name string, labels ...string) float64 {
	sum, found := 0.0, false
series:
	for _, match := range regexp.MustCompile(`(?m)^klamm_`+name+`(\{.*\})? (\S+)$`).FindAllStringSubmatch(s.expect(http.StatusOK, "GET /metrics"), -1) {
		for _, label := range labels {
			if !strings.Contains(match[1], label) {
				continue series
			}
		}
		value, err := strconv.ParseFloat(match[2], 64)
		require.NoError(s.t, err)
		sum, found = sum+value, true
	}
	if !found {
		return -1
	}
	return sum
}

// awaitMetric is for what is counted just after its reply has left.
func (s site) awaitMetric(expected float64, name string, labels ...string) {
	s.t.Helper()
	eventually(s.t, func(t *assert.CollectT) { assert.Equal(t, expected, s.metric(name, labels...), "%s %s", name, labels) })
}

func produceToPartitions(acks int16, partitions ...int32) *kmsg.ProduceRequest {
	topic := kmsg.ProduceRequestTopic{Topic: "t"}
	for _, partition := range partitions {
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: partition, Records: batchOf("a", "b")})
	}
	return &kmsg.ProduceRequest{Version: 9, Acks: acks, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{topic}}
}

func fetchFromOffset(offset int64, waitMs int32) *kmsg.FetchRequest {
	request, partition := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = offset, 1<<20
	request.MinBytes, request.MaxWaitMillis = 1, waitMs
	request.Topics = []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

func TestMetricsCountEachReplyAndEachPartitionsError(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	conn, request := wiretest.Dial(t, s.Addrs()[0]), produceToPartitions(1, 0, 7, 8)
	const requests = 40
	for range requests {
		require.NoError(t, conn.Send(request))
	}
	for range requests {
		_, err := conn.Receive(request)
		require.NoError(t, err)
	}
	const unknown = `code="UNKNOWN_TOPIC_OR_PARTITION"`
	s.awaitMetric(requests, "request_duration_seconds_count", `api="Produce"`)
	s.awaitMetric(2*requests, "request_errors_total", `api="Produce"`, unknown)
	s.awaitMetric(2*requests, "topic_produced_records_total", `topic="t"`)
	bytes := float64(requests * len(batchOf("a", "b")))
	s.awaitMetric(bytes, "topic_produced_bytes_total", `topic="t"`)
	s.awaitMetric(bytes, "topic_size_bytes", `topic="t"`)
	wiretest.Ask[*kmsg.FetchResponse](t, conn, 12, fetchFromOffset(0, 0))
	s.awaitMetric(bytes, "topic_consumed_bytes_total", `topic="t"`)

	require.NoError(t, conn.Send(produceToPartitions(0, 7)))
	s.awaitMetric(2*requests+1, "request_errors_total", `api="Produce"`, unknown)

	admin := kadm.NewClient(s.kafka())
	_, err := admin.DeleteTopics(t.Context(), "t", "absent")
	require.NoError(t, err)
	s.awaitMetric(1, "request_errors_total", `api="DeleteTopics"`, unknown)
	s.awaitMetric(-1, `topic_\w+`, `topic="t"`)
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, "t")
	require.NoError(t, err)
	s.awaitMetric(0, "topic_produced_records_total", `topic="t"`)
}

func TestMetricsLeaveALongPollOutOfItsLatencyAndOfTheNext(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	conn, poll, write := wiretest.Dial(t, s.Addrs()[0]), fetchFromOffset(0, 1500), produceToPartitions(1, 0)
	poll.Version = 12
	require.NoError(t, conn.Send(poll))
	require.NoError(t, conn.Send(write))
	for _, request := range []kmsg.Request{poll, write} {
		_, err := conn.Receive(request)
		require.NoError(t, err)
		api := fmt.Sprintf("api=%q", kmsg.NameForKey(request.Key()))
		s.awaitMetric(1, "request_duration_seconds_count", api)
		require.Less(t, s.metric("request_duration_seconds_sum", api), 1.4)
	}
}

func TestMetricsShowOnlyTheTopicsThatTheScraperMayDescribe(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Topic("secret", 1), brokertest.Topic("public", 1))
	admin, scraper := s.as("admin", "admin"), s.as("mallory", "mallory")
	created, err := kadm.NewClient(s.kafka()).CreateACLs(t.Context(),
		kadm.NewACLs().Allow("User:mallory").Clusters().Topics("public").Operations(kadm.OpDescribe).ResourcePatternType(kadm.ACLPatternLiteral))
	require.NoError(t, err)
	require.Len(t, created, 2)
	require.Contains(t, admin.expect(http.StatusOK, "GET /metrics"), "secret")
	page := scraper.expect(http.StatusOK, "GET /metrics")
	require.Contains(t, page, `topic="public"`)
	require.NotContains(t, page, "secret")

	admin.awaitMetric(0, "logins_total", `listener="SAFE"`, `outcome="failed"`)
	s.as("admin", "guess").expect(http.StatusUnauthorized, "GET /metrics")
	admin.awaitMetric(1, "logins_total", `listener="SAFE"`, `outcome="failed"`)
}

func TestMetricsFollowAGroupAndATransaction(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1), brokertest.Settings(map[string]string{"offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1"}))
	producer := s.kafka(kgo.TransactionalID("tx"))
	require.NoError(t, producer.BeginTransaction())
	require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr())
	eventually(t, func(t *assert.CollectT) { assert.Positive(t, s.metric("oldest_open_transaction_age_seconds")) })
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	s.awaitMetric(0, "oldest_open_transaction_age_seconds")
	s.awaitMetric(1, "topic_produced_records_total", `topic="t"`)

	s.awaitMetric(0, "group_rebalances_total")
	require.NoError(t, s.kafka(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t")).PollFetches(bounded(t)).Err())
	s.awaitMetric(1, "group_rebalances_total", `cause="join"`)
}

func TestMetricsGiveTheCertificatesExpiry(t *testing.T) {
	t.Parallel()
	party, store := keytest.Issue(nil, "localhost"), filepath.Join(t.TempDir(), "keys.pem")
	require.NoError(t, os.WriteFile(store, []byte(party.KeyPEM()+party.CertificatePEM()), 0o600))
	s := openSite(t, brokertest.Settings(map[string]string{
		"listeners": "PLAINTEXT://127.0.0.1:0,SSL://127.0.0.1:0", "ssl.keystore.type": "PEM", "ssl.keystore.location": store,
	}))
	s.awaitMetric(float64(party.NotAfter.Unix()), "certificate_expiry_timestamp_seconds", `listener="SSL"`, `store="key"`)
}

func TestMetricsLeaveOutTheWaitOfAShareFetch(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.HTTP())
	s, m := siteAt(t, q.cluster, q.cluster.HTTPAddr()), q.member("a")
	q.startAt(0)
	q.produce(q.client, 1)
	require.NotEmpty(t, m.fetch(time.Minute))
	require.Positive(t, s.metric("topic_consumed_bytes_total", `topic="t"`))
	const api = `api="ShareFetch"`
	s.awaitMetric(1, "request_duration_seconds_count", api)
	before := s.metric("request_duration_seconds_sum", api)
	require.Empty(t, m.fetch(1500*time.Millisecond))
	s.awaitMetric(2, "request_duration_seconds_count", api)
	require.Less(t, s.metric("request_duration_seconds_sum", api)-before, 1.4)
}

func TestMetricsCountAnUncleanElection(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3), brokertest.Faults())
	topic := kmsg.CreateTopicsRequestTopic{Topic: "t", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{2, 3}}}}
	_, err := s.kafka().Request(t.Context(), &kmsg.CreateTopicsRequest{TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{topic}})
	require.NoError(t, err)
	require.NoError(t, s.Faults().Hold(bounded(t), broker.Follower{Topic: "t", Broker: 3}))
	s.awaitMetric(1, "isr_shrinks_total")
	require.NoError(t, s.Faults().Stop(2))
	s.awaitMetric(1, "leaderless_partitions", `node="1"`)
	s.awaitMetric(1, "fenced_brokers", `node="1"`)
	s.awaitMetric(0, "unclean_elections_total")

	election := &kmsg.ElectLeadersRequest{ElectionType: 1, TimeoutMillis: 60_000, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
	wiretest.Ask[*kmsg.ElectLeadersResponse](t, wiretest.Dial(t, s.Addrs()[0]), 2, election)
	s.awaitMetric(1, "unclean_elections_total")
	s.awaitMetric(1, "leader_elections_total")
}

func TestMetricsOfAnIdleBrokerHaveTheirDocumentedLabels(t *testing.T) {
	t.Parallel()
	page := openSite(t, brokertest.Topic("t", 1)).expect(http.StatusOK, "GET /metrics")
	for labels, names := range map[string]string{
		"": "request_memory_used_bytes request_memory_limit_bytes request_memory_waiting_connections",
		"node": `topics_omitted replication_duration_seconds_sum fenced_brokers leaderless_partitions controller_elections_total isr_shrinks_total
			isr_expansions_total leader_elections_total unclean_elections_total oldest_open_transaction_age_seconds registry_request_duration_seconds_sum`,
		"node topic":    "topic_produced_bytes_total topic_produced_records_total topic_consumed_bytes_total topic_size_bytes",
		"dir node":      "log_sync_duration_seconds_sum disk_hung disk_full",
		"cause node":    "group_rebalances_total",
		"kind severity": "doctor_findings",
		"node status":   "registry_requests_total",
	} {
		pattern := ""
		if labels != "" {
			pattern = `\{` + strings.ReplaceAll(labels, " ", `="[^"]+",`) + `="[^"]+"\}`
		}
		for name := range strings.FieldsSeq(names) {
			assert.True(t, regexp.MustCompile("\nklamm_"+name+pattern+" ").MatchString(page), name)
		}
	}
}
