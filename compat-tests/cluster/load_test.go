package cluster

import (
	"context"
	"encoding/binary"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	topic      = "ledger"
	partitions = 6
	valueBytes = 200
	// steady is a pause between rounds that leaves the machine mostly idle.
	steady = 2 * time.Millisecond
)

// load is an idempotent acks=all producer. In each round it writes the round's
// number to every partition, so a record's value must equal its offset.
type load struct {
	t      *testing.T
	client *kgo.Client
	stop   func()

	mu           sync.Mutex
	rounds       int64
	acknowledged [partitions]int64
	longestWait  time.Duration
	failures     []error
}

func newClient(t *testing.T, cluster *rig.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(cluster.Addrs()...),
		kgo.MetadataMinAge(250*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func startLoad(t *testing.T, cluster *rig.Cluster, pause time.Duration) *load {
	l := &load{t: t, client: newClient(t, cluster, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			l.writeRound()
			time.Sleep(pause)
		}
	})
	l.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(l.stop)
	l.awaitWrites()
	return l
}

func (l *load) writeRound() {
	l.mu.Lock()
	round := l.rounds
	l.rounds++
	l.mu.Unlock()
	value := binary.BigEndian.AppendUint64(make([]byte, 0, valueBytes), uint64(round))[:valueBytes]
	for partition := range int32(partitions) {
		l.client.Produce(l.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: value}, l.note)
	}
}

func (l *load) note(record *kgo.Record, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failures = append(l.failures, err)
	}
	l.acknowledged[record.Partition]++
	l.longestWait = max(l.longestWait, time.Since(record.Timestamp))
}

// awaitWrites waits until every partition has answered a record that is sent
// from now on, and returns the longest that any record has waited since the last call.
func (l *load) awaitWrites() (longestWait time.Duration) {
	l.mu.Lock()
	next := l.rounds
	l.mu.Unlock()
	require.EventuallyWithT(l.t, func(t *assert.CollectT) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, count := range l.acknowledged {
			require.Greater(t, count, next)
		}
		longestWait, l.longestWait = l.longestWait, 0
	}, rig.Patience, 5*time.Millisecond)
	return longestWait.Round(time.Millisecond)
}

// finish ends the load, and checks that no produce failed and that each
// partition holds each round once, in order.
func (l *load) finish(cluster *rig.Cluster) {
	l.stop()
	ctx, cancel := context.WithTimeout(l.t.Context(), rig.Patience)
	defer cancel()
	require.NoError(l.t, l.client.Flush(ctx))
	require.Empty(l.t, l.failures)

	consumer := newClient(l.t, cluster, kgo.ConsumeTopics(topic))
	var read [partitions]int64
	for total := int64(0); total < l.rounds*partitions; {
		fetches := consumer.PollFetches(ctx)
		require.NoError(l.t, fetches.Err(), "read %v of %d rounds", read, l.rounds)
		for record := range fetches.RecordsAll() {
			if round := int64(binary.BigEndian.Uint64(record.Value)); round != read[record.Partition] || round != record.Offset {
				l.t.Fatalf("partition %d has round %d at offset %d, after %d records", record.Partition, round, record.Offset, read[record.Partition])
			}
			read[record.Partition]++
			total++
		}
	}
	ends, err := admin(l.t, cluster).ListEndOffsets(ctx, topic)
	require.NoError(l.t, err)
	for partition := range int32(partitions) {
		require.Equal(l.t, l.rounds, ends[topic][partition].Offset)
	}
	l.t.Logf("%d records acknowledged; none failed, was lost or was repeated", l.rounds*partitions)
}
