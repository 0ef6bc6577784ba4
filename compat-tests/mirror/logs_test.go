package mirror

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// batches returns a partition's batches from offset 0 to an end, with their leader epochs cleared.
func (s side) batches(topic string, partition int32, end int64) (batches []protocol.Batch) {
	s.t.Helper()
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.PartitionMaxBytes = partition, 16<<20
	await(s.t, "the batches of "+topic, func() bool {
		request := kmsg.NewPtrFetchRequest()
		request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
		answer := wiretest.Ask[*kmsg.FetchResponse](s.t, wiretest.Dial(s.t, s.leader(topic, partition).Addr), 12, request).Topics[0].Partitions[0]
		if err := kerr.ErrorForCode(answer.ErrorCode); !kerr.IsRetriable(err) {
			require.NoError(s.t, err)
		}
		for rest := answer.RecordBatches; len(rest) > 0 && wanted.FetchOffset < end; {
			batch, after, err := protocol.NextBatch(rest)
			require.NoError(s.t, err)
			batch.Place(batch.BaseOffset(), 0)
			batches, rest, wanted.FetchOffset = append(batches, batch), after, batch.LastOffset()+1
		}
		return wanted.FetchOffset >= end
	})
	return batches
}

// requireSameBatches compares topics that nothing has compacted or deleted from.
func requireSameBatches(t *testing.T, source, copied side, topics ...string) {
	t.Helper()
	count := 0
	for _, end := range source.ends(topics...).Sorted() {
		theirs, ours := source.batches(end.Topic, end.Partition, end.At), copied.batches(end.Topic, end.Partition, end.At)
		require.Len(t, ours, len(theirs), "%s-%d", end.Topic, end.Partition)
		for i, batch := range theirs {
			require.Equal(t, batch, ours[i], "%s-%d at %d", end.Topic, end.Partition, batch.BaseOffset())
		}
		count += len(theirs)
	}
	require.NotZero(t, count)
	t.Logf("%d batches of %v are the same", count, topics)
}

// read returns what a read_committed consumer gets of a topic now, in order of partition and offset.
func (s side) read(topic string) (records []*kgo.Record) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	defer cancel()
	unread := map[int32]int64{}
	await(s.t, "the last stable offsets", func() bool {
		stable, err := s.admin.ListCommittedOffsets(ctx, topic)
		for partition, end := range stable[topic] {
			if end.Offset > 0 {
				unread[partition] = end.Offset
			}
		}
		return err == nil && stable.Error() == nil
	})
	consumer := rig.Client(s.t, s.Addrs(), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer consumer.Close()
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		require.NoError(s.t, fetches.Err(), "reading %s up to %v", topic, unread)
		for record := range fetches.RecordsAll() {
			if record.Offset >= unread[record.Partition]-1 {
				delete(unread, record.Partition)
			}
			records = append(records, record)
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
}

func describe(r *kgo.Record) string {
	return fmt.Sprintf("%d@%d %q=%q %s %d", r.Partition, r.Offset, r.Key, r.Value, r.Headers, r.Timestamp.UnixMilli())
}

func described(records []*kgo.Record) (lines []string) {
	for _, record := range records {
		lines = append(lines, describe(record))
	}
	return lines
}

func values(records []*kgo.Record) (values []string) {
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values
}

// latest returns each key's last record, which is all that compaction must keep.
func latest(records []*kgo.Record) map[string]string {
	table := map[string]string{}
	for _, record := range records {
		table[string(record.Key)] = describe(record)
	}
	return table
}
