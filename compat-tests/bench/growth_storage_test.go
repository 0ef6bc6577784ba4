package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// bytesWritten returns what the server has passed to write calls.
func (s *server) bytesWritten(t *testing.T) (written int64) {
	counters, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", s.processes[0].Pid()))
	require.NoError(t, err)
	_, err = fmt.Sscanf(string(counters), "rchar: %d\nwchar: %d", new(int64), &written)
	require.NoError(t, err)
	return written
}

// compactManyKeys writes a topic in which every fifth key comes twice, and then turns compaction on.
func compactManyKeys(t *testing.T, keys int) func() []float64 {
	const perBatch = 1000
	s, node := startGrowing(t, map[string]string{"log.cleaner.dedupe.buffer.size": "262144", "log.cleaner.backoff.ms": "20"})
	conn, client := wiretest.Dial(t, s.addrs[0]), rig.Client(t, s.addrs)
	return func() []float64 {
		topic := s.createTopic(t, 1, kmsg.CreateTopicsRequestTopicConfig{Name: "segment.ms", Value: new("60000")})
		write := func(first int, at time.Time) {
			var builder protocol.Builder
			for key := first; key < first+perBatch; key++ {
				builder.Add(protocol.Record{Timestamp: at.UnixMilli(), Key: fmt.Append(nil, key%keys), Value: make([]byte, 100)})
			}
			produced := wiretest.Ask[*kmsg.ProduceResponse](t, conn, produceVersion, produceRequest(topic, 0, builder.Finish()))
			require.NoError(t, kerr.ErrorForCode(produced.Topics[0].Partitions[0].ErrorCode))
		}
		earlier := time.Now().Add(-time.Hour)
		for first := 0; first < keys+keys/5; first += perBatch {
			write(first, earlier)
		}
		write(0, time.Now()) // which closes the segment
		s.settle(t)

		before, done := s.bytesWritten(t), strings.Count(node.Log(), "compacted log")
		_, cpu := s.measure(t, func() {
			_, err := kadm.NewClient(client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, topic)
			require.NoError(t, err)
			node.Await("a round of compaction", func() bool { return strings.Count(node.Log(), "compacted log") > done })
			s.settle(t)
		})
		written := s.bytesWritten(t) - before
		left := wiretest.Ask[*kmsg.FetchResponse](t, conn, fetchVersion, fetchRequest(topic, 0, 0, 1, 0)).Topics[0].Partitions[0].RecordBatches
		require.EqualValues(t, keys/5, protocol.Batch(left).BaseOffset(), "the first offset that nothing supersedes")
		return []float64{float64(written) / 1e6, milliseconds(cpu)}
	}
}

// stopWritten has a default producer write twice to each partition, so that the second record is in the journal.
func stopWritten(t *testing.T, partitions int) func() []float64 {
	return func() []float64 {
		s, node := startGrowing(t, nil)
		topic, producer := keptTopic(t, s, partitions), rig.Client(t, s.addrs, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		for range 2 {
			var records []*kgo.Record
			for partition := range int32(partitions) {
				records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: make([]byte, 100)})
			}
			require.NoError(t, producer.ProduceSync(t.Context(), records...).FirstErr())
		}
		producer.Close()
		began := time.Now()
		require.NoError(t, node.Stop())
		took := time.Since(began)

		began = time.Now()
		node.Start()
		t.Logf("%d partitions: stopped in %v, started again in %v", partitions, took, time.Since(began))
		require.EqualValues(t, 2*partitions, endOffsets(t, s)[topic])
		node.Kill()
		return []float64{milliseconds(took)}
	}
}
