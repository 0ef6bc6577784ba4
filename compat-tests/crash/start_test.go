package crash

import (
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// Each start is on an empty directory, with a topic that is created on first use.
func TestNewBrokerServesAndStaysSmall(t *testing.T) {
	var produced, consumed []time.Duration
	var resident []int64
	for range 9 {
		node := rig.NewKlamm(t, rig.Options{}).Nodes[0]
		began := time.Now()
		node.Launch()
		for {
			conn, err := net.Dial("tcp", node.Addr)
			if err == nil {
				require.NoError(t, conn.Close())
				break
			}
			require.Less(t, time.Since(began), rig.Patience)
			time.Sleep(200 * time.Microsecond)
		}

		producer, err := kgo.NewClient(kgo.SeedBrokers(node.Addr), kgo.AllowAutoTopicCreation())
		require.NoError(t, err)
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("first")}).FirstErr())
		produced = append(produced, time.Since(began))

		consumer, err := kgo.NewClient(kgo.SeedBrokers(node.Addr), kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic))
		require.NoError(t, err)
		fetches := consumer.PollFetches(t.Context())
		consumed = append(consumed, time.Since(began))
		require.NoError(t, fetches.Err())
		require.Equal(t, "first", string(fetches.Records()[0].Value))

		producer.Close()
		consumer.Close()
		_, peak := node.ResidentBytes()
		resident = append(resident, peak)
		require.NoError(t, node.Stop())
	}

	slices.Sort(produced)
	slices.Sort(consumed)
	t.Logf("exec to the first acknowledged produce: median %v, %v to %v", produced[4], produced[0], produced[8])
	t.Logf("exec to the first record through a group: median %v, %v to %v", consumed[4], consumed[0], consumed[8])
	t.Logf("resident memory: at most %.1f MB", float64(slices.Max(resident))/1e6)
	require.Less(t, slices.Max(resident), int64(30e6))
}
