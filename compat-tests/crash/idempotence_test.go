package crash

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// By default a start replays the journal. With syncing off it has only the segments' unsynced ends.
func TestTwentyKillsLeaveEachAcknowledgedRecordOnce(t *testing.T) {
	t.Run("default", func(t *testing.T) { killTwentyTimes(t) })
	t.Run("unsynced", func(t *testing.T) { killTwentyTimes(t, "--override", "klamm.sync.acks=false") })
}

func killTwentyTimes(t *testing.T, args ...string) {
	node := rig.StartKlamm(t, rig.Options{
		Args:     append(args, "--topic", topic+":6"),
		Settings: map[string]string{"log.segment.bytes": "1048576"},
	}).Nodes[0]
	client := rig.Client(t, []string{node.Addr}, kgo.DefaultProduceTopic(topic), kgo.ProducerBatchMaxBytes(16<<10),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))

	type place struct {
		partition int32
		offset    int64
	}
	// kgo calls promises one at a time, and Flush orders them before the reads below.
	places := map[uint64]place{}
	var acknowledged atomic.Int64
	producing, stop := context.WithCancel(t.Context())
	defer stop()
	sent := make(chan int, 1)
	go func() {
		number := uint64(0)
		for ; producing.Err() == nil; number++ {
			value := binary.BigEndian.AppendUint64(make([]byte, 0, 100), number)[:100]
			client.Produce(t.Context(), &kgo.Record{Value: value}, func(r *kgo.Record, err error) {
				if t.Context().Err() == nil && assert.NoError(t, err) {
					places[binary.BigEndian.Uint64(r.Value)] = place{r.Partition, r.Offset}
					acknowledged.Add(1)
				}
			})
		}
		sent <- int(number)
	}()

	random := rand.New(rand.NewPCG(20, 9))
	for range 20 {
		target := acknowledged.Load() + 1 + random.Int64N(20_000)
		node.Await("more acknowledgements", func() bool { return acknowledged.Load() >= target })
		node.Kill()
		node.Start()
	}
	stop()
	total := <-sent
	require.NoError(t, client.Flush(t.Context()))
	require.Len(t, places, total)

	ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), topic)
	require.NoError(t, err)
	stored := 0
	ends.Each(func(end kadm.ListedOffset) { stored += int(end.Offset) })
	require.Equal(t, total, stored, "records in the log")

	client.AddConsumeTopics(topic)
	reading, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	for began := time.Now(); len(places) > 0; {
		fetches := client.PollFetches(reading)
		require.NoError(t, fetches.Err(), "%d records unread after %v", len(places), time.Since(began))
		for r := range fetches.RecordsAll() {
			number := binary.BigEndian.Uint64(r.Value)
			if at, ok := places[number]; !ok || at != (place{r.Partition, r.Offset}) {
				t.Fatalf("record %d is at offset %d of partition %d, and was acknowledged at %v", number, r.Offset, r.Partition, at)
			}
			delete(places, number)
		}
	}
	t.Logf("%d records, each once and where it was acknowledged", total)
}
