package endtoend

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/node"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// startBusy returns a broker with a topic, and what adds a record to each of its partitions.
func startBusy(b *testing.B, partitions int32) (*brokertest.Cluster, *kgo.Client, func()) {
	cluster := brokertest.Start(b, brokertest.Topic("t", partitions))
	client := connect(b, cluster.Addrs(), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return cluster, client, func() {
		var records []*kgo.Record
		for partition := range partitions {
			records = append(records, &kgo.Record{Topic: "t", Partition: partition, Value: make([]byte, 100)})
		}
		require.NoError(b, client.ProduceSync(b.Context(), records...).FirstErr())
	}
}

// noteFetches returns what the observer does for a consumer's Fetch of every partition of "t".
func noteFetches(cluster *brokertest.Cluster, partitions int32) func(offset int64) {
	serving := testhook.Of(cluster).(*node.Process).Serving()[0]
	image, asked := serving.Metadata.Image(), make([]kmsg.FetchRequestTopicPartition, partitions)
	id := image.Topic("t").ID
	call := &server.Call{Conn: &server.Conn{Session: &auth.Session{Host: "h"}}, Header: protocol.RequestHeader{ClientID: "app"}}
	request := &kmsg.FetchRequest{Topics: []kmsg.FetchRequestTopic{{TopicID: id, Partitions: asked}}}
	response := &kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{TopicID: id, Partitions: make([]kmsg.FetchResponseTopicPartition, partitions)}}}
	return func(offset int64) {
		for index := range partitions {
			asked[index].Partition, asked[index].FetchOffset = index, offset
		}
		serving.Observer.NoteAnswer(serving.Observer.NoteFetch(call, request, image), response)
	}
}

// BenchmarkHistoryOfFetch takes turns between the cheapest Fetch there is, of one
// record a partition over loopback, and what the observer does for it.
func BenchmarkHistoryOfFetch(b *testing.B) {
	for _, partitions := range []int32{1, 100} {
		b.Run(fmt.Sprint("partitions=", partitions), func(b *testing.B) {
			cluster, _, produce := startBusy(b, partitions)
			produce()
			request := kmsg.NewPtrFetchRequest()
			request.Topics = []kmsg.FetchRequestTopic{{Topic: "t"}}
			for index := range partitions {
				partition := kmsg.NewFetchRequestTopicPartition()
				partition.Partition, partition.PartitionMaxBytes = index, 1<<20
				request.Topics[0].Partitions = append(request.Topics[0].Partitions, partition)
			}
			conn, note := wiretest.Dial(b, cluster.Addrs()[0]), noteFetches(cluster, partitions)
			require.NotEmpty(b, wiretest.Ask[*kmsg.FetchResponse](b, conn, 12, request).Topics[0].Partitions[partitions-1].RecordBatches)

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
			b.ReportMetric(100*float64(noting)/float64(whole), "%of-fetch")
		})
	}
}

// BenchmarkHistoryOfASecond takes the sample that is due each second, at its
// dearest: each of 1,000 partitions has a new record and a new commit, and
// every history is full.
func BenchmarkHistoryOfASecond(b *testing.B) {
	const partitions, untilFull = 1000, 70
	cluster, client, produce := startBusy(b, partitions)
	observer := testhook.Of(cluster).(*node.Process).Serving()[0].Observer
	observer.Close() // its own sampling, that is
	var seconds int64
	second := func() time.Duration {
		seconds++
		produce()
		var offsets kadm.Offsets
		for partition := range int32(partitions) {
			offsets.AddOffset("t", partition, seconds, -1)
		}
		require.NoError(b, kadm.NewClient(client).CommitAllOffsets(b.Context(), "g", offsets))
		began := time.Now()
		observer.Sample(time.Minute + time.Duration(seconds)*time.Second)
		return time.Since(began)
	}
	for range untilFull {
		second()
	}
	var sampling time.Duration
	for b.Loop() {
		sampling += second()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*sampling.Seconds()/float64(b.N), "%of-a-core")
}
