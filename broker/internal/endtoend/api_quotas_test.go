package endtoend

import (
	"math"
	"testing"
	"time"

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

func TestQuotaThatWouldNotBeEnforcedIsRefused(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	for _, op := range []kmsg.AlterClientQuotasRequestEntryOp{
		{Key: "request_percentage", Value: 50}, {Key: "controller_mutation_rate", Value: 5},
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
