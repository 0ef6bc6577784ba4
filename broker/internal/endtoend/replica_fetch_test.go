package endtoend

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
)

// park sends a fetch that only a wake-up can end, and returns a wait for its reply.
func (r *replicaRig) park(request *kmsg.FetchRequest) func() *kmsg.FetchResponse {
	request.MaxWaitMillis = forever
	conn := r.dial(r.state().Leader)
	require.NoError(r, conn.Send(request))
	return func() *kmsg.FetchResponse {
		response, err := conn.Receive(request)
		require.NoError(r, err)
		return response.(*kmsg.FetchResponse)
	}
}

// continuing returns the next request of a session, which names only the given offsets.
func (r *replicaRig) continuing(id, epoch int32, offsets map[int32]int64) *kmsg.FetchRequest {
	request := r.fetchRequest(make([]int64, len(offsets))...)
	request.SessionID, request.SessionEpoch = id, epoch
	asked := request.Topics[0].Partitions
	for partition, offset := range offsets {
		asked[0].Partition, asked[0].FetchOffset, asked = partition, offset, asked[1:]
	}
	return request
}

func (r *replicaRig) beginSession(offsets ...int64) *kmsg.FetchResponse {
	request := r.fetchRequest(offsets...)
	request.SessionEpoch = 0
	return r.ask(request)
}

func TestLongPollIsWokenOnceMinBytesAreThere(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 2, nil)
	request := r.fetchRequest(0, 0)
	request.MinBytes = 500
	reply := r.park(request)
	// Partitions are read in turn, so a value that was enough alone could leave without the other.
	first, second := strings.Repeat("x", 250), strings.Repeat("y", 250)
	r.produce(0, first)
	r.produce(1, second)

	partitions := reply().Topics[0].Partitions
	require.Equal(t, []string{first}, r.values(partitions[0]))
	require.Equal(t, []string{second}, r.values(partitions[1]))
}

func TestLongPollEndsWithItsTopic(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	request := r.fetchRequest(0)
	request.Version = 12
	reply := r.park(request)
	r.deleteTopic()
	r.code(kerr.UnknownTopicOrPartition, reply().Topics[0].Partitions[0].ErrorCode)
}

func TestEmptyAndFailedPartitionsHaveEmptyRecordsAndKafkasDefaults(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 2, nil)
	request := r.fetchRequest(0, 5, 0)
	request.MaxWaitMillis = forever
	partitions := r.ask(request).Topics[0].Partitions
	for i, expected := range []*kerr.Error{nil, kerr.OffsetOutOfRange, kerr.UnknownTopicOrPartition} {
		r.code(expected, partitions[i].ErrorCode)
		require.EqualValues(t, i, partitions[i].Partition)
		require.Equal(t, []byte{}, partitions[i].RecordBatches)
		require.EqualValues(t, -1, partitions[i].PreferredReadReplica)
		require.EqualValues(t, -1, partitions[i].CurrentLeader.LeaderID)
	}
	require.EqualValues(t, -1, partitions[1].HighWatermark)
	require.EqualValues(t, -1, partitions[1].LogStartOffset)
}

func TestOnlyTheFirstBatchOfAResponseMayExceedTheLimits(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 3, nil)
	r.produce(1, "a", "b", "c")
	r.produce(1, "d")
	r.produce(2, "e")
	request := r.fetchRequest(0, 1, 0)
	request.MaxBytes = 1
	partitions := r.ask(request).Topics[0].Partitions
	require.Equal(t, []string{"a", "b", "c"}, r.values(partitions[1]), "the whole batch that holds the offset")
	require.Empty(t, r.values(partitions[2]))
	require.EqualValues(t, 1, partitions[2].HighWatermark)
}

func TestTopicAppearsOnceInAResponse(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 2, nil)
	request := r.fetchRequest(0, 0)
	request.Version = 12
	own := request.Topics[0]
	request.Topics = nil
	for i := range own.Partitions {
		for name := range strings.SplitSeq("a b c d e f g h i t", " ") {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: name, Partitions: own.Partitions[i : i+1]})
		}
	}
	topics := r.ask(request).Topics
	require.Len(t, topics, 10)
	for _, reply := range topics {
		require.Len(t, reply.Partitions, 2)
	}
}

func TestFetchChecksTheLeaderEpoch(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	r.produce(0, "first epoch")
	first := r.state().LeaderEpoch
	require.NoError(t, r.nodes.Stop(1))
	require.NoError(t, r.nodes.Restart(t.Context(), 1))
	r = r.at(1)
	r.produce(0, "second epoch")
	current := r.state().LeaderEpoch

	fetch := func(offset int64, leaderEpoch, lastEpoch int32) kmsg.FetchResponseTopicPartition {
		request := r.fetchRequest(offset)
		asked := &request.Topics[0].Partitions[0]
		asked.CurrentLeaderEpoch, asked.LastFetchedEpoch = leaderEpoch, lastEpoch
		return r.ask(request).Topics[0].Partitions[0]
	}
	fenced := fetch(0, first, -1)
	r.code(kerr.FencedLeaderEpoch, fenced.ErrorCode)
	require.Equal(t, kmsg.FetchResponseTopicPartitionCurrentLeader{LeaderID: 1, LeaderEpoch: current}, fenced.CurrentLeader)
	r.code(kerr.UnknownLeaderEpoch, fetch(0, current+1, -1).ErrorCode)
	require.Equal(t, []string{"second epoch"}, r.values(fetch(1, current, first)))
	require.Equal(t, kmsg.FetchResponseTopicPartitionDivergingEpoch{Epoch: first, EndOffset: 1}, fetch(2, current, first).DivergingEpoch)

	require.Equal(t, [2]int64{int64(first), 1}, r.epochEnd(first))
	require.Equal(t, [2]int64{int64(current), 2}, r.epochEnd(current))
	require.Equal(t, [2]int64{-1, -1}, r.epochEnd(current+1))
}

func TestSessionTellsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 3, nil)
	full := r.beginSession(0, 0, 0)
	require.Len(t, full.Topics[0].Partitions, 3)
	id := full.SessionID
	require.Empty(t, r.ask(r.continuing(id, 1, nil)).Topics)

	reply := r.park(r.continuing(id, 2, nil))
	r.produce(1, "news")
	woken := reply()
	require.Equal(t, id, woken.SessionID)
	require.Len(t, woken.Topics[0].Partitions, 1)
	require.Equal(t, []string{"news"}, r.values(woken.Topics[0].Partitions[0]))

	require.Equal(t, []string{"news"}, r.values(r.ask(r.continuing(id, 3, nil)).Topics[0].Partitions[0]), "the client has not moved on")
	require.Empty(t, r.ask(r.continuing(id, 4, map[int32]int64{1: 1})).Topics)

	r.produce(2, "unwanted")
	forget := r.continuing(id, 5, nil)
	forget.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{TopicID: r.topicID, Partitions: []int32{2}}}
	require.Empty(t, r.ask(forget).Topics)
}

func TestSessionSharesScarceBytesInTurn(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 3, nil)
	id := r.beginSession(0, 0, 0).SessionID
	for partition := range int32(3) {
		r.produce(partition, "a")
		r.produce(partition, "b")
	}
	var served []int32
	for epoch, moved := int32(1), (map[int32]int64)(nil); epoch <= 3; epoch++ {
		request := r.continuing(id, epoch, moved)
		request.MaxBytes = 1
		partitions := r.ask(request).Topics[0].Partitions
		partition := partitions[slices.IndexFunc(partitions, func(p kmsg.FetchResponseTopicPartition) bool { return len(p.RecordBatches) > 0 })].Partition
		served, moved = append(served, partition), map[int32]int64{partition: 1}
	}
	require.Equal(t, []int32{0, 1, 2}, served)
}

func TestSessionErrors(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil, brokertest.Setting("max.incremental.fetch.session.cache.slots", "1"))
	id := r.beginSession(0).SessionID
	overflow := r.beginSession(0)
	require.Zero(t, overflow.SessionID, "the cache is full")
	require.Len(t, overflow.Topics, 1)

	r.code(kerr.InvalidFetchSessionEpoch, r.ask(r.continuing(id, 2, nil)).ErrorCode)
	byName := r.continuing(id, 1, nil)
	byName.Version = 12
	r.code(kerr.FetchSessionTopicIDError, r.ask(byName).ErrorCode)

	require.Zero(t, r.ask(r.continuing(id, -1, nil)).SessionID)
	r.code(kerr.FetchSessionIDNotFound, r.ask(r.continuing(id, 1, nil)).ErrorCode)
	require.NotZero(t, r.beginSession(0).SessionID, "its slot is free again")
}

func TestSessionKeepsNoNameTooLongForATopic(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	begin := func(name string) *kmsg.FetchResponse {
		request := r.fetchRequest(0)
		request.Version, request.SessionEpoch, request.Topics[0].Topic = 12, 0, name
		response := r.ask(request)
		r.code(kerr.UnknownTopicOrPartition, response.Topics[0].Partitions[0].ErrorCode)
		return response
	}
	require.NotZero(t, begin(strings.Repeat("x", 249)).SessionID)
	require.Zero(t, begin(strings.Repeat("x", 250)).SessionID)
}
