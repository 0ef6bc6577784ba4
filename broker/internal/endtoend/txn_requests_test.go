package endtoend

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

func TestOnlyCommittedRecordsAreReadOnEveryBroker(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		r := startTxnRig(t, f, 3)
		for _, value := range []string{"first", "aborted", "second", "open"} {
			for partition := range int32(3) {
				r.write(partition, value)
			}
			if value != "open" {
				require.NoError(t, r.finish(value != "aborted"))
			}
		}
		for partition := range int32(3) {
			require.Equal(t, []string{"first", "second"}, r.committed(partition))
		}
		described := r.describe()
		require.Equal(t, "Ongoing", described.State)
		require.Equal(t, []int32{0, 1, 2}, described.Topics[0].Partitions)
	})
}

func TestWriteToAPartitionOutsideTheTransactionIsRefused(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 3)
	for partition := range int32(3) {
		require.ErrorIs(t, r.send(partition, "stray"), kerr.TransactionAbortable)
	}
	r.write(0, "aborted")
	require.NoError(t, r.finish(false))
	r.awaitState("CompleteAbort")
	r.produce = 10
	require.ErrorIs(t, r.send(0, "late"), kerr.InvalidTxnState)
}

func TestPartitionsAreAddedAllOrNone(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1)
	require.ErrorIs(t, r.add(0, 7), kerr.OperationNotAttempted)
	require.ErrorIs(t, r.add(7, 0), kerr.UnknownTopicOrPartition)
	require.Equal(t, "Empty", r.describe().State)
	r.producerID++
	require.ErrorIs(t, r.add(0), kerr.InvalidProducerIDMapping)
}

func TestNewInstanceAbortsAndFencesTheOld(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		r := startTxnRig(t, f, 1)
		r.write(0, "zombie's")
		zombie := *r
		require.NoError(t, r.init(minute, -1, -1))
		require.Equal(t, zombie.producerID, r.producerID)
		r.write(0, "live")

		require.ErrorIs(t, zombie.send(0, "more"), kerr.InvalidProducerEpoch)
		require.ErrorIs(t, zombie.finish(true), kerr.ProducerFenced)
		require.ErrorIs(t, zombie.init(minute, zombie.producerID, zombie.epoch), kerr.ProducerFenced)
		zombie.end = 1
		require.ErrorIs(t, zombie.finish(true), kerr.InvalidProducerEpoch)

		require.NoError(t, r.finish(true))
		r.awaitState("CompleteCommit")
		require.Equal(t, []string{"live"}, r.committed(0))
	})
}

func TestFencedInstanceStaysFencedUnderTheNextCoordinator(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		r := startTxnRig(t, f, 1)
		r.write(0, "zombie's")
		zombieEpoch := r.epoch
		require.NoError(t, r.init(minute, -1, -1))
		r.write(0, "live")
		r.crash()

		require.ErrorIs(t, r.init(minute, r.producerID, zombieEpoch), kerr.ProducerFenced)
		require.NoError(t, r.finish(true))
		r.awaitState("CompleteCommit")
		require.Equal(t, []string{"live"}, r.committed(0))
	})
}

func TestIDTooLongForTheLogIsRefused(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, kip890, 1)
	initWith := func(length int) *kmsg.InitProducerIDRequest {
		return &kmsg.InitProducerIDRequest{Version: 5, TransactionalID: new(strings.Repeat("x", length)), TransactionTimeoutMillis: minute, ProducerID: -1, ProducerEpoch: -1}
	}
	r.code(nil, wiretest.Ask[*kmsg.InitProducerIDResponse](t, r.coordinator(), 5, initWith(math.MaxInt16)).ErrorCode)
	// Like Kafka, the broker does not read a longer string, and hangs up.
	for _, length := range []int{math.MaxInt16 + 1, 1<<16 + 1} {
		_, err := wiretest.Dial(t, r.cluster.Addrs()[0]).Request(initWith(length))
		require.ErrorIs(t, err, io.EOF)
	}
	r.crash()
	r.write(0, "value")
	require.NoError(t, r.finish(true))
}

func TestRepeatedEndSucceedsOnlyWithTheSameOutcome(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		r := startTxnRig(t, f, 1)
		require.ErrorIs(t, r.finish(true), kerr.InvalidTxnState, "nothing has begun")
		r.write(0, "value")
		repeat := *r
		require.NoError(t, r.finish(true))
		require.ErrorIs(t, repeat.finish(false), kerr.InvalidTxnState)
		require.NoError(t, repeat.finish(true))
		require.Equal(t, r.epoch, repeat.epoch)
	})
}

func TestLateEndCannotEndTheNextTransaction(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, kip890, 1)
	r.write(0, "aborted")
	late := *r
	require.NoError(t, r.finish(false))
	r.write(0, "next")
	require.ErrorIs(t, late.finish(false), kerr.ProducerFenced)
	require.ErrorIs(t, late.send(0, "delayed"), kerr.InvalidProducerEpoch)
	require.Equal(t, "Ongoing", r.describe().State)
}

func TestRepeatedInitGetsTheSameEpoch(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1)
	for range 2 {
		require.NoError(t, r.init(minute, r.producerID, 0))
		require.EqualValues(t, 1, r.epoch)
	}
	require.ErrorIs(t, r.init(15*minute+1, -1, -1), kerr.InvalidTransactionTimeout)
	require.ErrorIs(t, r.init(0, -1, -1), kerr.InvalidTransactionTimeout)
	require.ErrorIs(t, r.init(minute, r.producerID, -1), kerr.InvalidRequest)
}

func TestOverdueTransactionIsAbortedAndItsProducerCanResume(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1)
	require.NoError(t, r.init(1, -1, -1))
	require.NoError(t, r.add(0))
	r.awaitState("CompleteAbort")
	require.ErrorIs(t, r.finish(true), kerr.ProducerFenced)

	require.NoError(t, r.init(minute, r.producerID, r.epoch))
	r.write(0, "in time")
	require.NoError(t, r.finish(true))
}

func TestUnusedIDIsForgotten(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1, brokertest.Settings(map[string]string{
		"transactional.id.expiration.ms": "1", "transaction.remove.expired.transaction.cleanup.interval.ms": "5",
	}))
	r.until("the id has expired", func() bool { return r.describe().ErrorCode == kerr.TransactionalIDNotFound.Code })
	require.ErrorIs(t, r.add(0), kerr.InvalidProducerIDMapping)
}

// plant puts a record in Kafka's format in the transaction log, for the next coordinator to load.
func (r *txnRig) plant(change func(*kmsg.TxnMetadataValue)) {
	value := kmsg.NewTxnMetadataValue()
	value.Version, value.ProducerID, value.ProducerEpoch, value.TimeoutMillis = 1, r.producerID, r.epoch, minute
	change(&value)
	var builder protocol.Builder
	builder.Add(protocol.Record{Key: (&kmsg.TxnMetadataKey{TransactionalID: transactionalID}).AppendTo(nil), Value: value.AppendTo(nil)})
	request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: minute, Topics: []kmsg.ProduceRequestTopic{{
		Topic: protocol.TransactionStateTopic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: builder.Finish()}},
	}}}
	conn := r.coordinator()
	r.code(kerr.InvalidTopicException, wiretest.Ask[*kmsg.ProduceResponse](r, conn, 12, request).Topics[0].Partitions[0].ErrorCode)
	conn.ClientID = "__admin_client"
	r.code(nil, wiretest.Ask[*kmsg.ProduceResponse](r, conn, 12, request).Topics[0].Partitions[0].ErrorCode)
}

func (r *txnRig) crash() {
	r.kill(1)
	require.NoError(r, r.nodes.Restart(r.Context(), 1))
}

func TestProducerGetsANewIDWhenItsEpochsRunOut(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		r := startTxnRig(t, f, 1)
		first := r.producerID
		r.become(first, math.MaxInt16-1)
		r.plant(func(*kmsg.TxnMetadataValue) {})
		r.crash()
		r.write(0, "last")
		repeat := *r
		require.NoError(t, r.finish(true))
		if f == older {
			require.NoError(t, r.init(minute, r.producerID, r.epoch))
			require.NoError(t, repeat.init(minute, repeat.producerID, repeat.epoch))
		} else {
			require.NoError(t, repeat.finish(true))
		}
		require.NotEqual(t, first, r.producerID)
		require.Equal(t, []int64{r.producerID, 0}, []int64{repeat.producerID, int64(repeat.epoch)})

		r.write(0, "first")
		require.NoError(t, r.finish(true))
		r.awaitState("CompleteCommit")
		require.Equal(t, []string{"last", "first"}, r.committed(0))
	})
}

func TestOpenTransactionSurvivesACrash(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		r := startTxnRig(t, f, 1)
		r.write(0, "before")
		r.crash()
		require.Empty(t, r.committed(0))
		r.write(0, "after")
		require.NoError(t, r.finish(true))
		r.awaitState("CompleteCommit")
		require.Equal(t, []string{"before", "after"}, r.committed(0))
	})
}

func TestSuccessorSendsTheMarkersThatADeadCoordinatorDidNot(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 3)
	for partition := range int32(3) {
		r.write(partition, "decided")
	}
	r.plant(func(value *kmsg.TxnMetadataValue) {
		value.State, value.Topics = kmsg.TransactionStatePrepareCommit, []kmsg.TxnMetadataValueTopic{{Topic: topic, Partitions: []int32{0, 1, 2}}}
	})
	dead := r.state(protocol.TransactionStateTopic, 0).Leader
	r.up = dead%3 + 1
	r.kill(dead)
	r.until("there is a new coordinator", func() bool { return r.state(protocol.TransactionStateTopic, 0).Leader != dead })
	r.awaitState("CompleteCommit")
	for partition := range int32(3) {
		require.Equal(t, []string{"decided"}, r.committed(partition))
	}
}

func TestTransactionCompletesThoughItsTopicIsGone(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, kip890, 1)
	r.write(0, "doomed")
	request := &kmsg.DeleteTopicsRequest{TimeoutMillis: minute, TopicNames: []string{topic}}
	r.code(nil, wiretest.Ask[*kmsg.DeleteTopicsResponse](t, r.conn(1), 4, request).Topics[0].ErrorCode)
	require.NoError(t, r.finish(true))
	r.awaitState("CompleteCommit")
}

func TestOffsetsCountOnlyOnceTheirTransactionCommits(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		r := startTxnRig(t, f, 3)
		groups := r.leader(protocol.ConsumerOffsetsTopic, 0)
		commit := func(offset int64) int16 {
			request := &kmsg.TxnOffsetCommitRequest{
				TransactionalID: transactionalID, Group: group, ProducerID: r.producerID, ProducerEpoch: r.epoch, Generation: -1,
				Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}, {Partition: 9}}}},
			}
			partitions := wiretest.Ask[*kmsg.TxnOffsetCommitResponse](t, groups, f.commitOffset, request).Topics[0].Partitions
			r.code(kerr.UnknownTopicOrPartition, partitions[0].ErrorCode)
			return partitions[1].ErrorCode
		}
		fetch := func() kmsg.OffsetFetchResponseTopicPartition {
			request := &kmsg.OffsetFetchRequest{Group: group, RequireStable: true, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}}}
			return wiretest.Ask[*kmsg.OffsetFetchResponse](t, groups, 7, request).Topics[0].Partitions[0]
		}
		for offset, state := range []string{"CompleteCommit", "CompleteAbort"} {
			if f == older {
				r.code(kerr.TransactionAbortable, commit(99))
				request := &kmsg.AddOffsetsToTxnRequest{TransactionalID: transactionalID, ProducerID: r.producerID, ProducerEpoch: r.epoch, Group: group}
				r.code(nil, wiretest.Ask[*kmsg.AddOffsetsToTxnResponse](t, r.coordinator(), 4, request).ErrorCode)
			}
			r.code(nil, commit(int64(10+offset)))
			r.code(kerr.UnstableOffsetCommit, fetch().ErrorCode)
			require.NoError(t, r.finish(state == "CompleteCommit"))
			r.awaitState(state)
			require.EqualValues(t, 10, fetch().Offset)
		}
	})
}

func TestOperatorCanAbortATransactionUnlessItsCoordinatorEpochIsOld(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, older, 1)
	abort := func(producerID int64, coordinatorEpoch int32) int16 {
		request := &kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{{
			ProducerID: producerID, ProducerEpoch: r.epoch, CoordinatorEpoch: coordinatorEpoch,
			Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: topic, Partitions: []int32{0}}},
		}}}
		return wiretest.Ask[*kmsg.WriteTxnMarkersResponse](t, r.conn(1), 1, request).Markers[0].Topics[0].Partitions[0].ErrorCode
	}
	r.write(0, "hanging")
	r.code(nil, abort(r.producerID, 5))
	r.code(kerr.TransactionCoordinatorFenced, abort(r.producerID, 4))
	r.code(kerr.InvalidRequest, abort(-1, 5))
	require.Empty(t, r.committed(0))
}

func TestListingIsFiltered(t *testing.T) {
	t.Parallel()
	r := startTxnRig(t, kip890, 1)
	r.write(0, "open")
	list := func(change func(*kmsg.ListTransactionsRequest)) *kmsg.ListTransactionsResponse {
		request := kmsg.NewPtrListTransactionsRequest()
		change(request)
		return wiretest.Ask[*kmsg.ListTransactionsResponse](t, r.conn(1), 2, request)
	}
	matching := list(func(l *kmsg.ListTransactionsRequest) {
		l.StateFilters, l.ProducerIDFilters, l.TransactionalIDPattern = []string{"Ongoing", "ongoing"}, []int64{r.producerID}, new("ord.*")
	})
	require.Equal(t, []kmsg.ListTransactionsResponseTransactionState{{TransactionalID: transactionalID, ProducerID: r.producerID, TransactionState: "Ongoing"}}, matching.TransactionStates)
	require.Equal(t, []string{"ongoing"}, matching.UnknownStateFilters)

	for _, change := range []func(*kmsg.ListTransactionsRequest){
		func(l *kmsg.ListTransactionsRequest) { l.StateFilters = []string{"Empty"} },
		func(l *kmsg.ListTransactionsRequest) { l.ProducerIDFilters = []int64{r.producerID + 1} },
		func(l *kmsg.ListTransactionsRequest) { l.DurationFilterMillis = 60 * minute },
		func(l *kmsg.ListTransactionsRequest) { l.TransactionalIDPattern = new("ord") },
	} {
		require.Empty(t, list(change).TransactionStates)
	}
	r.code(kerr.InvalidRegularExpression, list(func(l *kmsg.ListTransactionsRequest) { l.TransactionalIDPattern = new("(") }).ErrorCode)
}
