package bench

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// writers is a load of kgo clients. Each keeps so many records of 1 KB under way
// with acks=all and no linger, and sends them to the partitions in turn.
type writers struct {
	count, underWay, partitions int
}

func (w writers) name() string { return fmt.Sprintf("%dx%d", w.count, w.underWay) }

func (w writers) String() string {
	if w == oneWriter {
		return "1 writer, one record at a time"
	}
	return fmt.Sprintf("%d writers, %d under way each, %d partitions", w.count, w.underWay, w.partitions)
}

// turn gives the records a second that a new topic acknowledges.
func (w writers) turn(t *testing.T, s *server) []float64 {
	// Clean-ups run backwards, so this one follows the topic's deletion.
	t.Cleanup(func() { s.awaitNoWriteBack(t) })
	topic := s.createTopic(t, w.partitions)
	clients := make([]*kgo.Client, w.count)
	for i := range clients {
		clients[i] = rig.Client(t, s.addrs, kgo.DefaultProduceTopic(topic), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0),
			kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(2*max(w.underWay, w.partitions)))
	}

	// Connections, producer ids and each partition's first write are not measured.
	together(t, w.count, func(i int) error {
		_, err := keepUnderWay(t, clients[i], w.partitions, func(sent int) bool { return sent < w.partitions })
		return err
	})
	s.syncDisk(t)

	var acknowledged atomic.Int64
	wall, _ := s.measure(t, func() {
		var over atomic.Bool
		time.AfterFunc(*turnTime, func() { over.Store(true) })
		together(t, w.count, func(i int) error {
			sent, err := keepUnderWay(t, clients[i], w.underWay, func(int) bool { return !over.Load() })
			acknowledged.Add(int64(sent))
			return err
		})
	})

	ends, err := kadm.NewClient(clients[0]).ListEndOffsets(t.Context(), topic)
	require.NoError(t, err)
	require.NoError(t, ends.Error())
	var stored int64
	ends.Each(func(end kadm.ListedOffset) { stored += end.Offset })
	require.Equal(t, int64(w.count*w.partitions)+acknowledged.Load(), stored, "the topic does not hold what was acknowledged")
	return []float64{rate(int(acknowledged.Load()), wall)}
}

// keepUnderWay produces for as long as more holds, and waits for the last record.
func keepUnderWay(t *testing.T, client *kgo.Client, underWay int, more func(sent int) bool) (sent int, err error) {
	value, results := make([]byte, realRecordBytes), make(chan error, underWay)
	promise := func(_ *kgo.Record, err error) { results <- err }
	for answered := 0; ; answered++ {
		for ; sent-answered < underWay && more(sent); sent++ {
			client.Produce(t.Context(), &kgo.Record{Value: value}, promise)
		}
		if answered == sent {
			return sent, nil
		}
		if err := <-results; err != nil {
			return answered, err
		}
	}
}
