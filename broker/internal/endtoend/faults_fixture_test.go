package endtoend

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

// faultRig is a cluster with faults on, whose topic "t" has one partition on every broker.
type faultRig struct {
	broker.Faults
	t       *testing.T
	ctx     context.Context
	cluster *brokertest.Cluster
}

func startFaultRig(t *testing.T, brokers int, options ...brokertest.Option) faultRig {
	cluster := brokertest.Start(t, append(options, brokertest.Faults(), brokertest.Brokers(brokers),
		brokertest.Topics(broker.Topic{Name: "t", Partitions: 1, Replicas: int16(brokers)}),
		brokertest.Settings(map[string]string{
			"offsets.topic.num.partitions": "2", "transaction.state.log.num.partitions": "2",
			"group.consumer.min.heartbeat.interval.ms": "50", "group.consumer.heartbeat.interval.ms": "50",
		}))...)
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	t.Cleanup(cancel)
	return faultRig{cluster.Faults(), t, ctx, cluster}
}

func (r faultRig) client(options ...kgo.Opt) *kgo.Client {
	return connect(r.t, r.cluster.Addrs(), append([]kgo.Opt{
		kgo.DefaultProduceTopic("t"), kgo.ProducerLinger(0), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }),
		kgo.FetchMaxWait(50 * time.Millisecond), kgo.HeartbeatInterval(50 * time.Millisecond),
	}, options...)...)
}

func (r faultRig) send(client *kgo.Client, topic string) error {
	return client.ProduceSync(r.ctx, &kgo.Record{Topic: topic}).FirstErr()
}

// flows sends one record to "t", and sees that it is the next that the client reads.
func (r faultRig) flows(client *kgo.Client, offset int64) {
	r.t.Helper()
	require.NoError(r.t, r.send(client, "t"))
	for r.ctx.Err() == nil {
		if records := client.PollFetches(r.ctx).Records(); len(records) > 0 {
			require.Len(r.t, records, 1)
			require.Equal(r.t, offset, records[0].Offset)
			return
		}
	}
	r.t.Fatalf("record %d never came", offset)
}

// partition asks with a new client, which has nothing cached.
func (r faultRig) partition(topic string) kadm.PartitionDetail {
	r.t.Helper()
	topics, err := kadm.NewClient(r.client()).ListTopics(r.ctx, topic)
	require.NoError(r.t, err)
	return topics[topic].Partitions[0]
}

func (r faultRig) end(topic string) int64 {
	r.t.Helper()
	ends, err := kadm.NewClient(r.client()).ListEndOffsets(r.ctx, topic)
	require.NoError(r.t, err)
	return ends[topic][0].Offset
}

func (r faultRig) disturb(requests broker.Requests) *broker.Disturbance {
	r.t.Helper()
	disturbance, err := r.Disturb(requests)
	require.NoError(r.t, err)
	return disturbance
}
