package endtoend

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func pairs(records []*kgo.Record) (lines []string) {
	for _, r := range records {
		switch {
		case r.Attrs.IsControl():
			lines = append(lines, fmt.Sprint(r.Offset, " ", kmsg.ControlRecordKeyType(r.Key[3])))
		case r.Value == nil:
			lines = append(lines, fmt.Sprintf("%d %s", r.Offset, r.Key))
		default:
			lines = append(lines, fmt.Sprintf("%d %s=%s", r.Offset, r.Key, r.Value))
		}
	}
	return lines
}

// checkOrders reads a log of several segments, two leader epochs and every codec, whose first record is deleted.
func (o *opened) checkOrders() {
	timeOf := func(offset int64) int64 { return time.Date(2020, 1, 1, 0, 0, int(offset), 0, time.UTC).UnixMilli() }
	records := o.read("orders", 9)
	require.Len(o.t, records, 9)
	for i, r := range records {
		offset := int64(i + 1)
		require.Equal(o.t,
			[]any{offset, fmt.Sprint(offset), strings.Repeat("order", 40), []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}, timeOf(offset), uint8(offset % 5)},
			[]any{r.Offset, string(r.Key), string(r.Value), r.Headers, r.Timestamp.UnixMilli(), r.Attrs.CompressionType()})
		found, err := o.admin.ListOffsetsAfterMilli(o.ctx, timeOf(offset), "orders")
		require.NoError(o.t, err)
		require.Equal(o.t, []int64{offset, 0}, []int64{found["orders"][0].Offset, found["orders"][1].Offset})
	}

	first, second := records[3].LeaderEpoch, records[4].LeaderEpoch
	require.Less(o.t, first, second)
	for epoch, end := range map[int32]int64{first: 5, second: 10} {
		var request kadm.OffsetForLeaderEpochRequest
		request.Add("orders", 0, epoch)
		ends, err := o.admin.OffsetForLeaderEpoch(o.ctx, request)
		require.NoError(o.t, err)
		require.Equal(o.t, end, ends["orders"][0].EndOffset)
	}

	next := &kgo.Record{Topic: "orders"}
	require.NoError(o.t, o.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(o.ctx, next).FirstErr())
	require.EqualValues(o.t, 10, next.Offset)
	for _, old := range slices.Concat(o.read("retries", 4), o.read("payments", 4)) {
		require.Greater(o.t, next.ProducerID, old.ProducerID, "no producer id is given out twice")
	}
}

func (o *opened) checkCompacted() {
	require.Equal(o.t, []string{"2 c=1", "3 a=2", "4 b", "5 d=1"}, pairs(o.read("latest", 5)))
}

// checkIdempotence sends again each batch of two producers, one from before the last checkpoint and one from after it.
func (o *opened) checkIdempotence() {
	require.Equal(o.t, []string{"0 a=1", "1 b=2", "2 c=3", "3 d=4", "4 e=5"}, pairs(o.read("retries", 4)))
	conn, fetch, partition := o.dial(), kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: "retries", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	stored := wiretest.Ask[*kmsg.FetchResponse](o.t, conn, 12, fetch).Topics[0].Partitions[0].RecordBatches
	for offset := range int64(5) {
		size := 12 + binary.BigEndian.Uint32(stored[8:])
		batch := stored[:size]
		stored = stored[size:]
		clear(batch[:8]) // a producer sends no base offset
		answer := wiretest.Ask[*kmsg.ProduceResponse](o.t, conn, 9, &kmsg.ProduceRequest{
			Acks: -1, TimeoutMillis: 60_000,
			Topics: []kmsg.ProduceRequestTopic{{Topic: "retries", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}},
		}).Topics[0].Partitions[0]
		require.Equal(o.t, []any{int16(0), offset}, []any{answer.ErrorCode, answer.BaseOffset})
	}
}

// checkTransactions expects the open one to time out, which takes both the coordinator's record of it and the log's.
func (o *opened) checkTransactions() {
	require.Equal(o.t, []string{"0 committed=1", "1 COMMIT", "2 aborted=1", "3 ABORT", "4 open=1", "5 ABORT"},
		pairs(o.read("payments", 5, kgo.KeepControlRecords())))

	successor := o.newClient(kgo.TransactionalID("committed"))
	require.NoError(o.t, successor.BeginTransaction())
	require.NoError(o.t, successor.ProduceSync(o.ctx, &kgo.Record{Topic: "payments", Key: []byte("new")}).FirstErr())
	require.NoError(o.t, successor.EndTransaction(o.ctx, kgo.TryCommit))
	visible := o.read("payments", 6, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	require.Equal(o.t, []string{"0 committed=1", "6 new"}, pairs(visible))
	require.Equal(o.t, visible[0].ProducerID, visible[1].ProducerID, "a transactional id keeps its producer id")
	require.Greater(o.t, visible[1].ProducerEpoch, visible[0].ProducerEpoch)

	described, err := o.admin.DescribeTransactions(o.ctx, "aborted", "open")
	require.NoError(o.t, err)
	require.Equal(o.t, "CompleteAbort", described["aborted"].State)
	require.Equal(o.t, []int32{60_000, 2000}, []int32{described["aborted"].TimeoutMillis, described["open"].TimeoutMillis})
}
