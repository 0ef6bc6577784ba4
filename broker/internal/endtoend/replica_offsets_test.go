package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// epochEnd returns the epoch and the end offset that OffsetForLeaderEpoch gives.
func (r *replicaRig) epochEnd(leaderEpoch int32) [2]int64 {
	request := &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1, LeaderEpoch: leaderEpoch}},
	}}}
	reply := wiretest.Ask[*kmsg.OffsetForLeaderEpochResponse](r, r.conn, 4, request).Topics[0].Partitions[0]
	r.code(nil, reply.ErrorCode)
	return [2]int64{int64(reply.LeaderEpoch), reply.EndOffset}
}

func TestListOffsetsFindsTheFirstRecordAtOrAfterATime(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, settings{"retention.ms": "-1"})
	var builder protocol.Builder
	for _, timestamp := range []int64{100, 300, 200} {
		builder.Add(protocol.Record{Timestamp: timestamp})
	}
	r.code(nil, r.send(r.produceRequest(1, 0, builder.Finish())).ErrorCode)

	for timestamp, expected := range map[int64][2]int64{
		0: {0, 100}, 101: {1, 300}, 301: {-1, -1},
		replica.Latest: {3, -1}, replica.Earliest: {0, -1}, replica.MaxTimestamp: {1, 300},
		replica.EarliestLocal: {0, -1}, replica.LatestTiered: {-1, -1}, replica.EarliestPendingUpload: {-1, -1},
	} {
		reply := r.list(listRequest(timestamp))
		r.code(nil, reply.ErrorCode)
		require.Equal(t, expected, [2]int64{reply.Offset, reply.Timestamp}, "timestamp %d", timestamp)
	}
}

func TestOldestListOffsetsListsWhereSegmentsBeginAtOrBeforeATime(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, settings{"segment.bytes": "1048576"})
	list := func(timestamp int64, most int32) []int64 {
		request := listRequest(timestamp)
		request.Version, request.Topics[0].Partitions[0].MaxNumOffsets = 0, most
		reply := r.list(request)
		r.code(nil, reply.ErrorCode)
		return reply.OldStyleOffsets
	}
	require.Equal(t, []int64{0}, list(replica.Latest, 9))

	for range 3 {
		r.produce(0, "a", strings.Repeat("b", 600_000))
	}
	require.Equal(t, []int64{6, 4, 2, 0}, list(replica.Latest, 9))
	require.Equal(t, []int64{6}, list(replica.Latest, 1))
	require.Empty(t, list(replica.Latest, -1))
	require.Equal(t, []int64{0}, list(replica.Earliest, 9))

	files, err := filepath.Glob(filepath.Join(r.cluster.DataDirs()[0], topic+"-0", "*.log"))
	require.NoError(t, err)
	require.Len(t, files, 3)
	written := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i, file := range files {
		require.NoError(t, os.Chtimes(file, time.Time{}, written.Add(time.Duration(i)*time.Minute)))
	}
	require.Empty(t, list(written.UnixMilli()-1, 9))
	require.Equal(t, []int64{2, 0}, list(written.Add(time.Minute).UnixMilli(), 9))

	r.code(nil, r.deleteRecords(3).ErrorCode)
	require.Equal(t, []int64{6, 4, 3}, list(replica.Latest, 9))
	require.Equal(t, []int64{3}, list(replica.Earliest, 1))
}

func TestListOffsetsRefusesWhatItCannotAnswer(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	early := listRequest(replica.MaxTimestamp)
	early.Version = 6
	r.code(kerr.UnsupportedVersion, r.list(early).ErrorCode)
	r.code(kerr.UnsupportedVersion, r.list(listRequest(-7)).ErrorCode)

	twice := listRequest(replica.Latest)
	twice.Topics = append(twice.Topics, twice.Topics...)
	r.code(kerr.InvalidRequest, r.list(twice).ErrorCode)
}

func TestDeleteRecordsMovesTheStartOfEveryReplica(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 1, nil)
	r.produce(0, "a", "b")
	r.produce(0, "c")
	r.code(kerr.OffsetOutOfRange, r.deleteRecords(4).ErrorCode)
	require.Equal(t, kmsg.DeleteRecordsResponseTopicPartition{LowWatermark: 2}, r.deleteRecords(2))
	for _, id := range r.nodes.IDs() {
		r.code(kerr.OffsetOutOfRange, r.at(id).fetch(1).ErrorCode)
	}
	require.EqualValues(t, 2, r.list(listRequest(replica.Earliest)).Offset)
	require.EqualValues(t, 3, r.deleteRecords(-1).LowWatermark)

	r.configure(kmsg.ConfigResourceTypeTopic, topic, settings{"cleanup.policy": "compact"})
	r.code(kerr.PolicyViolation, r.deleteRecords(3).ErrorCode)
}
