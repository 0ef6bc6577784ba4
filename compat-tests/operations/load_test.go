package operations

import (
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	topic      = "ledger"
	partitions = 12
	// The first rounds are large, so that a throttle has something to hold back.
	largeRounds, largeBytes, smallBytes = 4, 600_000, 200
)

// load is an idempotent acks=all producer that writes each round's number to every
// partition. So a record that is lost or repeated leaves the next at the wrong offset.
type load struct {
	t      *testing.T
	rounds atomic.Int64
	stop   func()
}

func startLoad(t *testing.T, addrs []string, options ...kgo.Opt) *load {
	client := rig.Client(t, addrs, append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	l, stopping := &load{t: t}, make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for pace := time.Tick(5 * time.Millisecond); l.writeRound(client); {
			select {
			case <-pace:
			case <-stopping:
				return
			}
		}
	})
	l.stop = sync.OnceFunc(func() { close(stopping); running.Wait() })
	t.Cleanup(l.stop)
	l.awaitWrites()
	return l
}

func (l *load) writeRound(client *kgo.Client) bool {
	round, value := l.rounds.Load(), make([]byte, smallBytes)
	if round < largeRounds {
		value = make([]byte, largeBytes)
	}
	binary.BigEndian.PutUint64(value, uint64(round))
	var records []*kgo.Record
	for partition := range int32(partitions) {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: value})
	}
	defer l.rounds.Add(1)
	return assert.NoError(l.t, client.ProduceSync(l.t.Context(), records...).FirstErr())
}

// awaitWrites waits until every partition has taken some more records.
func (l *load) awaitWrites() {
	l.t.Helper()
	goal := l.rounds.Load() + largeRounds + 1
	require.Eventually(l.t, func() bool { return l.rounds.Load() >= goal || l.t.Failed() }, rig.Patience, 10*time.Millisecond)
	require.False(l.t, l.t.Failed())
}

// finish ends the load, and checks that each partition holds each round once, in order.
func (l *load) finish(addrs []string, options ...kgo.Opt) {
	l.awaitWrites()
	l.stop()
	ctx, cancel := context.WithTimeout(l.t.Context(), rig.Patience)
	defer cancel()
	consumer, rounds := rig.Client(l.t, addrs, append(options, kgo.ConsumeTopics(topic))...), l.rounds.Load()
	ends, err := kadm.NewClient(consumer).ListEndOffsets(ctx, topic)
	require.NoError(l.t, err)
	for partition := range int32(partitions) {
		require.Equal(l.t, rounds, ends[topic][partition].Offset)
	}
	for read := int64(0); read < rounds*partitions; {
		fetches := consumer.PollFetches(ctx)
		require.NoError(l.t, fetches.Err())
		for record := range fetches.RecordsAll() {
			require.EqualValues(l.t, record.Offset, binary.BigEndian.Uint64(record.Value), "partition %d", record.Partition)
			read++
		}
	}
	l.t.Logf("%d records acknowledged; none failed, was lost or was repeated", rounds*partitions)
}
