package observe_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/wiretest"
)

// BenchmarkNoteFetch takes turns between the smallest Fetch there is, of one
// record over loopback, and what the observer does for it.
func BenchmarkNoteFetch(b *testing.B) {
	address := brokertest.Start(b, brokertest.Topic("t", 1)).Addrs()[0]
	producer, err := kgo.NewClient(kgo.SeedBrokers(address))
	require.NoError(b, err)
	defer producer.Close()
	require.NoError(b, producer.ProduceSync(b.Context(), &kgo.Record{Topic: "t", Value: make([]byte, 100)}).FirstErr())

	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	conn, note := wiretest.Dial(b, address), observe.NoteOneFetch(b)
	require.NotEmpty(b, wiretest.Ask[*kmsg.FetchResponse](b, conn, 12, request).Topics[0].Partitions[0].RecordBatches)

	const turn = 100
	var whole, noting time.Duration
	var count int64
	for b.Loop() {
		began := time.Now()
		for range turn {
			if _, err := conn.Request(request); err != nil {
				b.Fatal(err)
			}
		}
		fetched := time.Now()
		for range turn {
			count++
			note(count)
		}
		whole, noting = whole+fetched.Sub(began), noting+time.Since(fetched)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(whole)/float64(count), "ns/fetch")
	b.ReportMetric(float64(noting)/float64(count), "ns/note")
	b.ReportMetric(100*float64(noting)/float64(whole), "%")
}
