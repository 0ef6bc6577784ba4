package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

var logCases = map[string]func(*testing.T){
	"hot-partition from one key": func(t *testing.T) {
		w := newWard(t, 6)
		w.produce(10, 200*time.Millisecond, func(n int) *kgo.Record {
			if n%10 < 6 {
				return kgo.KeyStringRecord("whale", "paid")
			}
			return spread(n)
		})
		w.consume(w.member(), quickly)
		hot := kgo.StickyKeyPartitioner(nil).ForTopic(topic).Partition(kgo.KeyStringRecord("whale", ""), 6)
		w.expect(about("hot-partition", `the key "whale"`).in(int32(hot)))
	},
	"hot-partition from a partitioner": func(t *testing.T) {
		w := newWard(t, 4)
		w.produce(10, 200*time.Millisecond, func(n int) *kgo.Record {
			return &kgo.Record{Partition: []int32{2, 2, 2, 0, 2, 2, 1, 2, 2, 3}[n%10]}
		}, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		w.expect(finding{Kind: "hot-partition", Topic: topic, Evidence: "took [67].%"}.in(2))
	},
	"hot-partition that takes everything without keys": func(t *testing.T) {
		w := newWard(t, 4)
		w.produce(10, 200*time.Millisecond, func(int) *kgo.Record {
			return &kgo.Record{Partition: 3, Value: make([]byte, 1000)}
		}, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		w.expect(finding{Kind: "hot-partition", Topic: topic, Evidence: "took 100%"}.in(3))
	},

	"open-transaction": func(t *testing.T) {
		w := newWard(t, 1)
		w.consume(w.member(kgo.FetchIsolationLevel(kgo.ReadCommitted())), quickly)
		w.fill(5)
		producer := w.client(kgo.TransactionalID("ledger-7"), kgo.TransactionTimeout(5*time.Minute))
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), spread(0)).FirstErr())
		w.trickle()
		w.expect(about("open-transaction", `"ledger-7".* from offset 5;`).in(0))
	},

	"retention-loss while the group is away": func(t *testing.T) {
		w := expiring(t)
		w.expect(about("retention-loss", "99 records deleted unread").in(0), "no-consumers")
	},
	"retention-loss after the consumer has reset itself": func(t *testing.T) {
		w := expiring(t)
		w.trickle()
		w.consume(w.member(), quickly)
		w.expect(about("retention-loss", `at offset 1 .* \d+ records deleted unread`).in(0))
		require.Contains(t, w.ask().Findings[0].Evidence, "skipped on")
	},
	"retention-loss after a person has reset the group": func(t *testing.T) {
		w := expiring(t)
		w.pause(2 * time.Second)
		starts, err := w.admin.ListStartOffsets(t.Context(), topic)
		require.NoError(t, err)
		require.NoError(t, w.admin.CommitAllOffsets(t.Context(), group, starts.Offsets()))
		w.expect(about("retention-loss", "skipped on: 99 records").in(0))
	},
	"retention-loss that is about to happen": func(t *testing.T) {
		w := newWard(t, 0)
		w.createTopic(1, 1, "retention.ms", "60000")
		w.fill(100)
		w.visit()
		w.expect(about("retention-loss", "retention.ms is 60000").in(0), "no-consumers")
	},

	"many-segments": func(t *testing.T) {
		w := newWard(t, 0)
		w.createTopic(1, 1, "segment.ms", "1")
		producer, began := w.client(kgo.ProducerLinger(0)), time.Now().Add(-time.Hour)
		for n := range 1010 {
			record := &kgo.Record{Value: []byte("paid"), Timestamp: began.Add(time.Duration(n) * time.Second)}
			require.NoError(t, producer.ProduceSync(t.Context(), record).FirstErr())
		}
		w.expect(finding{Kind: "many-segments", Topic: topic, Evidence: "1010 segments"}.in(0))
	},
}

// expiring returns once retention has deleted 99 records that the group has not read.
func expiring(t *testing.T) *ward {
	w := newWard(t, 1, brokertest.Setting("log.retention.check.interval.ms", "200"), brokertest.Setting("log.initial.task.delay.ms", "0"))
	w.fill(100)
	w.visit()
	retain := func(millis string) {
		_, err := w.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: &millis}}, topic)
		require.NoError(t, err)
	}
	retain("1000")
	require.Eventually(t, func() bool {
		starts, err := w.admin.ListStartOffsets(t.Context(), topic)
		return err == nil && starts[topic][0].Offset == 100
	}, deadline, 200*time.Millisecond)
	retain("-1")
	return w
}
