package endtoend

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

type quotaEntity = []kmsg.AlterClientQuotasRequestEntryEntity

var testClientEntity = quotaEntity{{Type: "client-id", Name: new(wiretest.ClientID)}}

func alterQuota(t *testing.T, conn *wiretest.Conn, entity quotaEntity, op kmsg.AlterClientQuotasRequestEntryOp) error {
	request := &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{Entity: entity, Ops: []kmsg.AlterClientQuotasRequestEntryOp{op}}}}
	return kerr.ErrorForCode(wiretest.Ask[*kmsg.AlterClientQuotasResponse](t, conn, 1, request).Entries[0].ErrorCode)
}

func produceMetered(t *testing.T, conn *wiretest.Conn, size int) (throttle time.Duration) {
	var batch protocol.Builder
	batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, size)})
	response := wiretest.Ask[*kmsg.ProduceResponse](t, conn, 9, &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.Finish()}}},
	}})
	require.Empty(t, errorsInReply(response))
	return time.Duration(response.ThrottleMillis) * time.Millisecond
}

func TestProducerOverItsQuotaIsToldAndThenNotRead(t *testing.T) {
	t.Parallel()
	address := brokertest.Start(t, brokertest.Topic("t", 1)).Addrs()[0]
	conn, other := wiretest.Dial(t, address), wiretest.Dial(t, address)
	other.ClientID = "other"
	require.NoError(t, alterQuota(t, conn, testClientEntity, kmsg.AlterClientQuotasRequestEntryOp{Key: "producer_byte_rate", Value: 10_000}))

	start := time.Now()
	throttle := produceMetered(t, conn, 103_000)
	require.InDelta(t, 0.3, throttle.Seconds(), 0.05, "ten seconds' worth is free, and the rest is waited out")
	require.Zero(t, produceMetered(t, other, 200_000))
	require.NoError(t, alterQuota(t, conn, testClientEntity, kmsg.AlterClientQuotasRequestEntryOp{Key: "producer_byte_rate", Remove: true}))
	require.GreaterOrEqual(t, time.Since(start), throttle)
	require.Zero(t, produceMetered(t, conn, 200_000))
}

func TestConsumerInDebtGetsNothingOnAnyConnection(t *testing.T) {
	t.Parallel()
	address := brokertest.Start(t, brokertest.Topic("t", 1)).Addrs()[0]
	admin := wiretest.Dial(t, address)
	produceMetered(t, admin, 100_000)
	produceMetered(t, admin, 100_000)
	require.NoError(t, alterQuota(t, admin, quotaEntity{{Type: "user"}}, kmsg.AlterClientQuotasRequestEntryOp{Key: "consumer_byte_rate", Value: 100}))
	// Each fetch has a connection of its own, as from a client that dodges the pause.
	fetch := func(session, epoch int32, offset int64) *kmsg.FetchResponse {
		request, partition := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
		partition.FetchOffset, partition.PartitionMaxBytes = offset, 1<<20
		request.SessionID, request.SessionEpoch = session, epoch
		request.Topics = []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		return wiretest.Ask[*kmsg.FetchResponse](t, wiretest.Dial(t, address), 12, request)
	}

	first := fetch(0, 0, 0)
	require.InDelta(t, 100_000, len(first.Topics[0].Partitions[0].RecordBatches), 200, "one batch, however small the quota")
	require.InDelta(t, 990_000, first.ThrottleMillis, 2000)
	for _, dodged := range []*kmsg.FetchResponse{fetch(0, 0, 1), fetch(first.SessionID, 1, 1)} {
		require.Positive(t, dodged.ThrottleMillis)
		require.Zero(t, dodged.ErrorCode)
		require.Empty(t, dodged.Topics)
	}

	require.NoError(t, alterQuota(t, admin, quotaEntity{{Type: "user"}}, kmsg.AlterClientQuotasRequestEntryOp{Key: "consumer_byte_rate", Remove: true}))
	require.NotEmpty(t, fetch(first.SessionID, 2, 1).Topics[0].Partitions[0].RecordBatches, "the session has survived")
}

func TestQuotaThatCannotBeEnforcedIsRefused(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	for _, op := range []kmsg.AlterClientQuotasRequestEntryOp{
		{Key: "request_percentage", Value: math.NaN()}, {Key: "controller_mutation_rate"}, {Key: "connection_creation_rate", Value: 5},
		{Key: "producer_byte_rate"}, {Key: "producer_byte_rate", Value: 1.5}, {Key: "producer_byte_rate", Value: math.NaN()},
	} {
		require.ErrorIs(t, alterQuota(t, conn, testClientEntity, op), kerr.InvalidRequest, "%+v", op)
	}
	for _, entity := range []quotaEntity{nil, {{Type: "ip"}}, {{Type: "user", Name: new("")}}} {
		require.ErrorIs(t, alterQuota(t, conn, entity, kmsg.AlterClientQuotasRequestEntryOp{Key: "producer_byte_rate", Value: 1}), kerr.InvalidRequest)
	}
	require.Empty(t, wiretest.Ask[*kmsg.DescribeClientQuotasResponse](t, conn, 1, new(kmsg.DescribeClientQuotasRequest)).Entries)
}

func TestQuotaFiltersTellNamesFromDefaults(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	alice := kmsg.AlterClientQuotasRequestEntryEntity{Type: "user", Name: new("alice")}
	for i, entity := range []quotaEntity{{alice}, {alice, {Type: "client-id"}}, {{Type: "user"}}, testClientEntity} {
		require.NoError(t, alterQuota(t, conn, entity, kmsg.AlterClientQuotasRequestEntryOp{Key: "producer_byte_rate", Value: float64(i + 1)}))
	}
	picked := func(match kmsg.QuotasMatchType, name *string, strict bool) (rates []float64) {
		request := &kmsg.DescribeClientQuotasRequest{Strict: strict, Components: []kmsg.DescribeClientQuotasRequestComponent{{EntityType: "user", MatchType: match, Match: name}}}
		for _, entry := range wiretest.Ask[*kmsg.DescribeClientQuotasResponse](t, conn, 0, request).Entries {
			rates = append(rates, entry.Values[0].Value)
		}
		return rates
	}
	require.ElementsMatch(t, []float64{1, 2}, picked(kmsg.QuotasMatchTypeExact, alice.Name, false))
	require.ElementsMatch(t, []float64{1}, picked(kmsg.QuotasMatchTypeExact, alice.Name, true))
	require.ElementsMatch(t, []float64{3}, picked(kmsg.QuotasMatchTypeDefault, nil, false))
	require.ElementsMatch(t, []float64{1, 2, 3}, picked(kmsg.QuotasMatchTypeAny, nil, false))
}

func TestRequestTimeIsThrottledButWaitingIsFree(t *testing.T) {
	t.Parallel()
	address := brokertest.Start(t, brokertest.Topic("t", 1)).Addrs()[0]
	conn, other := wiretest.Dial(t, address), wiretest.Dial(t, address)
	other.ClientID = "other"
	require.NoError(t, alterQuota(t, other, testClientEntity, kmsg.AlterClientQuotasRequestEntryOp{Key: "request_percentage", Value: 8}))
	// The allowance is 0.8 s, which the wait alone would exceed.
	poll := kmsg.NewPtrFetchRequest()
	poll.MaxWaitMillis, poll.MinBytes, poll.MaxBytes = 1000, 1, 1000
	poll.Topics = []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}}
	poll.ReplicaID = -1
	require.Zero(t, wiretest.Ask[*kmsg.FetchResponse](t, conn, 11, poll).ThrottleMillis)

	require.NoError(t, alterQuota(t, other, testClientEntity, kmsg.AlterClientQuotasRequestEntryOp{Key: "request_percentage", Value: 1e-9}))
	require.Equal(t, time.Second, produceMetered(t, conn, 10))
	require.EqualValues(t, 1000, wiretest.Ask[*kmsg.MetadataResponse](t, wiretest.Dial(t, address), 12, new(kmsg.MetadataRequest)).ThrottleMillis)
	require.Zero(t, produceMetered(t, other, 10))
}

func TestMutationsHaveOneRateForTheWholeCluster(t *testing.T) {
	t.Parallel()
	addrs := brokertest.Start(t, brokertest.Brokers(2)).Addrs()
	admin := wiretest.Dial(t, addrs[0])
	admin.ClientID = "other"
	require.NoError(t, alterQuota(t, admin, testClientEntity, kmsg.AlterClientQuotasRequestEntryOp{Key: "controller_mutation_rate", Value: 0.001}))
	create := func(conn *wiretest.Conn, version int16, name string) (throttled bool, err error) {
		response := wiretest.Ask[*kmsg.CreateTopicsResponse](t, conn, version, &kmsg.CreateTopicsRequest{
			Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}},
		})
		return response.ThrottleMillis > 0, kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	// Once the broker that the quota was set through has it, the active controller may still be applying it.
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, ask[*kmsg.DescribeClientQuotasResponse](c, addrs[1], new(kmsg.DescribeClientQuotasRequest)).Entries)
	})

	throttled, err := create(wiretest.Dial(t, addrs[0]), 7, "first")
	require.NoError(t, err)
	require.False(t, throttled)
	throttled, err = create(wiretest.Dial(t, addrs[1]), 7, "refused")
	require.ErrorIs(t, err, kerr.ThrottlingQuotaExceeded)
	require.True(t, throttled)
	grown := wiretest.Ask[*kmsg.CreatePartitionsResponse](t, wiretest.Dial(t, addrs[0]), 3, &kmsg.CreatePartitionsRequest{
		Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "first", Count: 2}},
	})
	require.Equal(t, kerr.ThrottlingQuotaExceeded.Code, grown.Topics[0].ErrorCode)
	deleted := wiretest.Ask[*kmsg.DeleteTopicsResponse](t, wiretest.Dial(t, addrs[0]), 5, &kmsg.DeleteTopicsRequest{TopicNames: []string{"first"}})
	require.Equal(t, kerr.ThrottlingQuotaExceeded.Code, deleted.Topics[0].ErrorCode)
	throttled, err = create(wiretest.Dial(t, addrs[1]), 5, "refused")
	require.NoError(t, err, "an old client would not understand a refusal")
	require.True(t, throttled)
	throttled, err = create(admin, 7, "others")
	require.NoError(t, err)
	require.False(t, throttled)
}

func TestAnAddressOverItsConnectionRateIsTurnedAway(t *testing.T) {
	t.Parallel()
	address := brokertest.Start(t, brokertest.Setting("listeners", "PLAINTEXT://127.0.0.1:0")).Addrs()[0]
	admin, entity := wiretest.Dial(t, address), quotaEntity{{Type: "ip", Name: new("127.0.0.1")}}
	require.NoError(t, alterQuota(t, admin, entity, kmsg.AlterClientQuotasRequestEntryOp{Key: "connection_creation_rate", Value: 1}))
	served := func() bool {
		_, err := wiretest.Dial(t, address).Request(new(kmsg.ApiVersionsRequest))
		return err == nil
	}
	count := 0
	for served() {
		count++
		require.Less(t, count, 200)
	}
	require.GreaterOrEqual(t, count, 10, "ten seconds' worth may come at once")

	require.NoError(t, alterQuota(t, admin, entity, kmsg.AlterClientQuotasRequestEntryOp{Key: "connection_creation_rate", Remove: true}))
	for range 20 {
		require.True(t, served())
	}
}
