package endtoend

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestOnlyChosenRequestsFailAndOnlyAsOftenAsAsked(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 1, brokertest.Topic("other", 1))
	chosen := r.client(kgo.ClientID("chosen"), kgo.DisableIdempotentWrite())
	failing := r.disturb(broker.Requests{API: "produce", Topic: "t", ClientID: "chosen", Error: "INVALID_RECORD", Times: 2})

	require.NoError(t, r.send(chosen, "other"))
	require.NoError(t, r.send(r.client(), "t"))
	require.ErrorIs(t, r.send(chosen, "t"), kerr.InvalidRecord)
	require.ErrorIs(t, r.send(chosen, "t"), kerr.InvalidRecord)
	require.NoError(t, r.send(chosen, "t"))
	require.Equal(t, 2, failing.Hits())
	require.EqualValues(t, 2, r.end("t"), "a failed request must not be carried out")
}

func TestFetchFailsInsideASessionAndSparesFollowers(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 2)
	client := r.client(kgo.ConsumeTopics("t"))
	r.flows(client, 0)

	failing := r.disturb(broker.Requests{API: "Fetch", Topic: "t", Error: "TOPIC_AUTHORIZATION_FAILED"})
	require.ErrorIs(t, client.PollFetches(r.ctx).Err(), kerr.TopicAuthorizationFailed)
	for range 3 {
		require.NoError(t, r.send(r.client(), "t"))
	}
	require.Len(t, r.partition("t").ISR, 2)
	failing.End()
	for read := 0; read < 3; read += client.PollFetches(r.ctx).NumRecords() {
		require.NoError(t, r.ctx.Err())
	}
}

func TestDroppedReplyRepeatsARecordUnlessTheProducerIsIdempotent(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 2)
	dropping := r.disturb(broker.Requests{API: "Produce", Drop: true, Times: 1})
	require.NoError(t, r.send(r.client(), "t"))
	require.Equal(t, 1, dropping.Hits())
	require.EqualValues(t, 1, r.end("t"))

	r.disturb(broker.Requests{API: "Produce", Drop: true, Times: 1})
	require.NoError(t, r.send(r.client(kgo.DisableIdempotentWrite()), "t"))
	require.EqualValues(t, 3, r.end("t"))
}

func TestDelayedReplyComesAfterItsWriteIsVisible(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 1)
	delaying := r.disturb(broker.Requests{API: "Produce", Delay: time.Hour, Times: 1})
	acknowledged := make(chan error, 1)
	producer := r.client(kgo.ProduceRequestTimeout(time.Minute))
	producer.Produce(r.ctx, &kgo.Record{}, func(_ *kgo.Record, err error) { acknowledged <- err })
	require.Equal(t, 1, r.client(kgo.ConsumeTopics("t")).PollFetches(r.ctx).NumRecords())
	require.Empty(t, acknowledged)
	delaying.End()
	require.NoError(t, <-acknowledged)

	const delay = 30 * time.Millisecond
	r.disturb(broker.Requests{API: "Produce", Delay: delay})
	began := time.Now()
	require.NoError(t, r.send(producer, "t"))
	require.GreaterOrEqual(t, time.Since(began), delay)
}

func TestRuleThatCouldNeverWorkIsRefused(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 1)
	for why, requests := range map[string]broker.Requests{
		"say what is to happen": {API: "Produce"},
		"negative":              {Drop: true, Times: -1},
		"choose one":            {Drop: true, Error: "6"},
		"not an API":            {Drop: true, API: "Publish"},
		"is served":             {Drop: true, API: "LeaderAndISR"},
		"names no topic":        {Drop: true, API: "Heartbeat", Topic: "t"},
		"not one of Kafka's":    {Error: "NONE"},
		"no broker 9":           {Drop: true, Broker: new(int32(9))},
	} {
		_, err := r.Disturb(requests)
		require.ErrorContains(t, err, why)
	}
}
