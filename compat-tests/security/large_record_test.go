package security

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestLargeRecordThatCompressesWellIsTaken(t *testing.T) {
	const line = `{"item":"a line of an order","count":1},`
	value := append(append([]byte("["), bytes.Repeat([]byte(line), 120_000_000/len(line))...), "{}]"...)

	onBoth(t, func(t *testing.T, start starter, _ bool) {
		cluster := start(t, rig.Options{Settings: map[string]string{"message.max.bytes": "10000000"}})
		client := rig.Client(t, cluster.Addrs(), kgo.DefaultProduceTopic("large"), kgo.ProducerBatchCompression(kgo.ZstdCompression()),
			kgo.ProducerBatchMaxBytes(200<<20), kgo.BrokerMaxWriteBytes(256<<20))
		_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "large")
		require.NoError(t, err)
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Value: value}).FirstErr())

		fetches := rig.Client(t, cluster.Addrs(), kgo.ConsumeTopics("large")).PollFetches(t.Context())
		require.NoError(t, fetches.Err())
		require.True(t, bytes.Equal(value, fetches.Records()[0].Value), "the record came back changed")
	})
}
