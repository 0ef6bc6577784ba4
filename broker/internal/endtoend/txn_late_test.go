package endtoend

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

func TestEndLeftOnAnOldConnectionCannotEndTheNextTransaction(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1)
	r.write(0, "first")
	abandoned := r.conn(1)
	delete(r.conns, 1)
	r.conclude(true)

	r.write(0, "aborted")
	late := &kmsg.EndTxnRequest{TransactionalID: transactionalID, ProducerID: r.producerID, ProducerEpoch: r.epoch, Commit: true}
	r.code(kerr.CoordinatorLoadInProgress, wiretest.Ask[*kmsg.EndTxnResponse](t, abandoned, 4, late).ErrorCode)
	r.conclude(false)
	require.Equal(t, []string{"first"}, r.stable(0))

	r.write(0, "ended by a client that asks again")
	r.code(kerr.CoordinatorLoadInProgress, wiretest.Ask[*kmsg.EndTxnResponse](t, abandoned, 4, late).ErrorCode)
	r.code(nil, wiretest.Ask[*kmsg.EndTxnResponse](t, abandoned, 4, late).ErrorCode)

	r.write(0, "ended from a new connection")
	r.tick()
	r.code(nil, wiretest.Ask[*kmsg.EndTxnResponse](t, wiretest.Dial(t, r.cluster.Addrs()[0]), 4, late).ErrorCode)
}

func TestEndOnAnIdleConnectionCountsUnlessItsClientHasGone(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1)
	idle, gone := r.dial(1), r.dial(1)
	for _, conn := range []*wiretest.Conn{idle, gone} {
		wiretest.Ask[*kmsg.ApiVersionsResponse](t, conn, 0, &kmsg.ApiVersionsRequest{})
	}
	r.write(0, "first")
	r.conclude(true)

	r.write(0, "second")
	end := &kmsg.EndTxnRequest{TransactionalID: transactionalID, ProducerID: r.producerID, ProducerEpoch: r.epoch}
	require.NoError(t, gone.Send(end))
	require.NoError(t, gone.Close())
	wiretest.Ask[*kmsg.ApiVersionsResponse](t, idle, 0, &kmsg.ApiVersionsRequest{})
	end.Commit = true
	r.code(nil, wiretest.Ask[*kmsg.EndTxnResponse](t, idle, 4, end).ErrorCode)
	r.until("both are committed", func() bool { return len(r.stable(0)) == 2 })
}

// A log takes any first sequence number from a producer of the older flow, unless
// it has seen a lower one. So it must see a batch that came with one in doubt.
func TestBatchCannotOvertakeOneThatCameWithATransactionInDoubt(t *testing.T) {
	t.Parallel()
	p := startPowered(t, older, 3, 1, syncing)
	coordinator := p.state(states, 0).Leader
	leader := coordinator%3 + 1
	p.up = leader
	const pair, inDoubt, fresh = "pair", 0, 1
	create := &kmsg.CreateTopicsRequest{TimeoutMillis: minute, Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: pair, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Partition: inDoubt, Replicas: []int32{leader}}, {Partition: fresh, Replicas: []int32{leader}}},
	}}}
	p.code(nil, wiretest.Ask[*kmsg.CreateTopicsResponse](t, p.conn(leader), 5, create).Topics[0].ErrorCode)
	p.until("every broker knows the topic", p.healed)
	add := &kmsg.AddPartitionsToTxnRequest{
		TransactionalID: transactionalID, ProducerID: p.producerID, ProducerEpoch: p.epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: pair, Partitions: []int32{inDoubt, fresh}}},
	}
	p.code(nil, wiretest.Ask[*kmsg.AddPartitionsToTxnResponse](t, p.coordinator(), 3, add).Topics[0].Partitions[0].ErrorCode)

	batch := func(partition, sequence int32) kmsg.ProduceRequestTopicPartition {
		builder := protocol.Builder{Producer: &protocol.Producer{ID: p.producerID, Epoch: p.epoch, BaseSequence: sequence, Transactional: true}}
		builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli()})
		return kmsg.ProduceRequestTopicPartition{Partition: partition, Records: builder.Finish()}
	}
	produce := func(batches ...kmsg.ProduceRequestTopicPartition) int16 {
		request := &kmsg.ProduceRequest{TransactionID: new(transactionalID), Acks: -1, TimeoutMillis: minute, Topics: []kmsg.ProduceRequestTopic{{Topic: pair, Partitions: batches}}}
		return wiretest.Ask[*kmsg.ProduceResponse](t, p.leader(pair, 0), p.produce, request).Topics[0].Partitions[0].ErrorCode
	}
	p.code(nil, produce(batch(inDoubt, 0)))
	p.kill(coordinator)
	p.kill(leader)
	require.NoError(t, p.nodes.Restart(t.Context(), leader))
	p.code(kerr.NotEnoughReplicas, produce(batch(inDoubt, 1), batch(fresh, 0)))

	require.NoError(t, p.nodes.Restart(t.Context(), coordinator))
	p.until("every replica is back", p.healed)
	p.awaitState("Ongoing")
	p.code(kerr.OutOfOrderSequenceNumber, produce(batch(fresh, 1)))
	p.code(nil, produce(batch(fresh, 0)))
	p.code(nil, produce(batch(inDoubt, 1)))
	p.conclude(true)
}

func TestAnyConnectionMayEndTheFirstTransactionOfAnEpoch(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1)
	pooled := r.conn(1)
	delete(r.conns, 1)
	r.write(0, "first")
	end := &kmsg.EndTxnRequest{TransactionalID: transactionalID, ProducerID: r.producerID, ProducerEpoch: r.epoch, Commit: true}
	r.code(nil, wiretest.Ask[*kmsg.EndTxnResponse](t, pooled, 4, end).ErrorCode)
}
