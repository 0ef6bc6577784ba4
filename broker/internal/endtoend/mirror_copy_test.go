package endtoend

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// storedBatches returns those of a topic's first partition from its start on, with no leader epoch.
func (s side) storedBatches(t require.TestingT, name string) (batches []protocol.Batch) {
	ctx := s.t.Context()
	described, err := s.admin.ListTopics(ctx, name)
	require.NoError(t, err)
	starts, err := s.admin.ListStartOffsets(ctx, name)
	require.NoError(t, err)
	part := kmsg.NewFetchRequestTopicPartition()
	part.FetchOffset, part.PartitionMaxBytes = starts[name][0].Offset, 1<<20
	for {
		request := kmsg.NewPtrFetchRequest()
		request.Topics = []kmsg.FetchRequestTopic{{Topic: name, TopicID: described[name].ID, Partitions: []kmsg.FetchRequestTopicPartition{part}}}
		response, err := request.RequestWith(ctx, s.client.Broker(int(described[name].Partitions[0].Leader)))
		require.NoError(t, err)
		reply := response.Topics[0].Partitions[0]
		require.NoError(t, kerr.ErrorForCode(reply.ErrorCode))
		if len(reply.RecordBatches) == 0 {
			return batches
		}
		for batch, rest, err := protocol.NextBatch(reply.RecordBatches); err == nil; batch, rest, err = protocol.NextBatch(rest) {
			batch.Place(batch.BaseOffset(), 0)
			batches, part.FetchOffset = append(batches, batch), batch.LastOffset()+1
		}
	}
}

func (s side) awaitSameBatches(source side, name string) {
	s.t.Helper()
	eventually(s.t, func(t *assert.CollectT) {
		theirs := source.storedBatches(t, name)
		require.NotEmpty(t, theirs)
		assert.Equal(t, theirs, s.storedBatches(t, name))
	})
}

func (s side) leaderOfFirst(name string) int32 {
	described, err := s.admin.ListTopics(bounded(s.t), name)
	require.NoError(s.t, err)
	return described[name].Partitions[0].Leader
}

func TestMirroredTopicRefusesEveryWriteAndKeepsTheSourceTransactionOpen(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic(topic, 1)), newSide(t)
	theirs := source.transactor()
	source.begin(theirs, topic)
	target.mirror(source)
	target.awaitEnd(topic, 1)
	ctx := bounded(t)

	described, err := target.admin.ListTopics(ctx, topic)
	require.NoError(t, err)
	produced := ask[*kmsg.ProduceResponse](t, target.addrs[0], &kmsg.ProduceRequest{Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, TopicID: described[topic].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batchOf("no")}}},
	}}).Topics[0].Partitions[0]
	require.Equal(t, kerr.PolicyViolation.Code, produced.ErrorCode)
	require.Equal(t, "topic "+topic+" is read-only while mirror m copies it; klamm mirror promote m opens it for writing", *produced.ErrorMessage)

	id, epoch, err := target.transactor().ProducerID(ctx)
	require.NoError(t, err)
	added := wiretest.Ask[*kmsg.AddPartitionsToTxnResponse](t, wiretest.Dial(t, target.addrs[0]), 3, &kmsg.AddPartitionsToTxnRequest{
		TransactionalID: "app", ProducerID: id, ProducerEpoch: epoch, Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: []int32{0}}},
	})
	require.Equal(t, kerr.PolicyViolation.Code, added.Topics[0].Partitions[0].ErrorCode)

	id, epoch, err = theirs.ProducerID(ctx)
	require.NoError(t, err)
	marked := ask[*kmsg.WriteTxnMarkersResponse](t, target.addrs[0], &kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{
		{ProducerID: id, ProducerEpoch: epoch, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: topic, Partitions: []int32{0}}}},
	}})
	require.Equal(t, kerr.PolicyViolation.Code, marked.Markers[0].Topics[0].Partitions[0].ErrorCode)

	deleted, err := target.admin.DeleteRecords(ctx, kadm.Offsets{topic: {0: {Topic: topic, At: 1}}})
	require.NoError(t, err)
	require.ErrorIs(t, deleted[topic][0].Err, kerr.PolicyViolation)

	// A start has the coordinator end every open transaction that it does not know.
	nodes := testhook.Of(target.Cluster)
	require.NoError(t, nodes.Kill(nodes.IDs()[0]))
	require.NoError(t, nodes.Restart(ctx, nodes.IDs()...))
	source.write(theirs, topic, 1)
	target.awaitEnd(topic, 2)
	producers, err := target.admin.DescribeProducers(ctx, kadm.TopicsSet{topic: {0: {}}})
	require.NoError(t, err)
	require.Empty(t, producers.SortedProducers())
	require.NoError(t, theirs.EndTransaction(ctx, kgo.TryCommit))
	target.awaitSameBatches(source, topic)
}

func TestCopyIsExactThroughKillsOnBothSidesAndSharesNoProducer(t *testing.T) {
	t.Parallel()
	source := newSide(t, brokertest.Brokers(3), brokertest.Topic(topic, 1))
	target := newSide(t, brokertest.Brokers(3), brokertest.Topic("own", 1))
	ctx := bounded(t)
	// Both clusters give out the same ids, and this one before there is a mirror.
	source.write(source.client, topic, 10)
	target.write(target.client, "own", 1)
	_, err := source.admin.DeleteRecords(ctx, kadm.Offsets{topic: {0: {Topic: topic, At: 3}}})
	require.NoError(t, err)
	target.mirror(source)

	theirs, committed := source.transactor(), 7
	for i, victim := range []side{target, source} {
		source.begin(theirs, topic)
		target.awaitSameBatches(source, topic)
		nodes, leader := testhook.Of(victim.Cluster), victim.leaderOfFirst(topic)
		require.NoError(t, nodes.Kill(leader))
		require.NoError(t, theirs.EndTransaction(ctx, i == 0))
		source.write(source.client, topic, 5)
		committed += 5 + 1 - i
		require.NoError(t, nodes.Restart(ctx, leader))
	}
	target.awaitSameBatches(source, topic)
	target.mustPromote()

	// Each id of the source begins again here, at the lowest epoch and sequence.
	var ids []int64
	for _, batch := range source.storedBatches(t, topic) {
		if !slices.Contains(ids, batch.ProducerID()) {
			ids = append(ids, batch.ProducerID())
		}
	}
	require.Len(t, ids, 2)
	own, _, err := target.client.ProducerID(ctx)
	require.NoError(t, err)
	ids = slices.DeleteFunc(ids, func(id int64) bool { return id == own }) // which countCommitted writes with
	nodes, leader := testhook.Of(target.Cluster), target.leaderOfFirst(topic)
	require.NoError(t, nodes.Stop(leader))
	described, err := target.admin.ListTopics(ctx, topic)
	require.NoError(t, err)
	for _, id := range ids {
		eventually(t, func(t *assert.CollectT) { // a retry is stored once
			request := kmsg.NewPtrProduceRequest()
			request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic, TopicID: described[topic].ID, Partitions: []kmsg.ProduceRequestTopicPartition{
				{Records: build(protocol.Builder{Producer: &protocol.Producer{ID: id}}, "ours")},
			}}}
			response, err := request.RequestWith(ctx, target.client.Broker(int(target.leaderOfFirst(topic))))
			require.NoError(t, err)
			assert.NoError(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
		})
	}
	require.Equal(t, committed+len(ids), target.countCommitted(topic))
}

func TestStatusCountsWhatTheSourceDeletedBeforeItWasCopied(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic(topic, 1)), newSide(t)
	source.write(source.client, topic, 2)
	target.mirror(source)
	target.awaitEnd(topic, 2)

	nodes, ctx := testhook.Of(target.Cluster), bounded(t)
	require.NoError(t, nodes.Kill(nodes.IDs()[0]))
	source.write(source.client, topic, 3)
	source.write(source.client, topic, 1)
	_, err := source.admin.DeleteRecords(ctx, kadm.Offsets{topic: {0: {Topic: topic, At: 5}}})
	require.NoError(t, err)
	require.NoError(t, nodes.Restart(ctx, nodes.IDs()...))
	target.awaitSameBatches(source, topic)
	require.EqualValues(t, 3, target.mirrorStatus(t).Topics[0].Missed)
}
