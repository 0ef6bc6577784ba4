package endtoend

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

const (
	transactionalID, group = "orders", "g"
	minute                 = 60_000
)

// flow is the request versions of one of the two ways to run a transaction.
type flow struct {
	name                       string
	produce, commitOffset, end int16
}

var (
	older  = flow{"older", 11, 4, 4}
	kip890 = flow{"KIP-890", 12, 5, 5}
)

func eachFlow(t *testing.T, test func(*testing.T, flow)) {
	for _, f := range []flow{older, kip890} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			test(t, f)
		})
	}
}

// txnRig is a cluster whose topic has one partition for each broker, and one
// transactional producer that speaks to it request by request.
type txnRig struct {
	rig
	flow
	conns map[int32]*wiretest.Conn
	// up is a broker that stays up, to ask for metadata.
	up int32

	producerID int64
	epoch      int16
	sequences  map[int32]int32
}

func startTxnRig(t *testing.T, f flow, brokers int, options ...brokertest.Option) *txnRig {
	options = append(options, brokertest.Brokers(brokers),
		brokertest.Settings(map[string]string{"transaction.state.log.num.partitions": "1", "offsets.topic.num.partitions": "1"}),
		brokertest.Topics(broker.Topic{Name: topic, Partitions: int32(brokers), Replicas: int16(brokers)}))
	return attach(t, f, brokertest.Start(t, options...))
}

func attach(t *testing.T, f flow, cluster *brokertest.Cluster) *txnRig {
	r := &txnRig{rig: newRig(t, cluster), flow: f, conns: map[int32]*wiretest.Conn{}, up: 1}
	for kind, key := range []string{group, transactionalID} {
		request := &kmsg.FindCoordinatorRequest{CoordinatorKey: key, CoordinatorType: int8(kind)}
		r.code(nil, wiretest.Ask[*kmsg.FindCoordinatorResponse](t, r.conn(1), 3, request).ErrorCode)
	}
	r.until("the producer has an id", func() bool { return r.init(minute, -1, -1) == nil })
	return r
}

func (r *txnRig) conn(broker int32) *wiretest.Conn {
	if r.conns[broker] == nil {
		r.conns[broker] = r.dial(broker)
	}
	return r.conns[broker]
}

func (r *txnRig) state(name string, partition int32) kmsg.MetadataResponseTopicPartition {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
	var partitions []kmsg.MetadataResponseTopicPartition
	r.until("the topic is known", func() bool {
		partitions = wiretest.Ask[*kmsg.MetadataResponse](r, r.conn(r.up), 12, request).Topics[0].Partitions
		return len(partitions) > 0 && partitions[partition].Leader >= 0
	})
	return partitions[partition]
}

func (r *txnRig) leader(name string, partition int32) *wiretest.Conn {
	return r.conn(r.state(name, partition).Leader)
}

func (r *txnRig) coordinator() *wiretest.Conn { return r.leader(protocol.TransactionStateTopic, 0) }

// settled repeats a request while the last transaction's markers are still on their way.
func (r *txnRig) settled(ask func() int16) (err error) {
	r.until("the coordinator is done", func() bool {
		err = kerr.ErrorForCode(ask())
		return !errors.Is(err, kerr.ConcurrentTransactions) && !errors.Is(err, kerr.CoordinatorLoadInProgress)
	})
	return err
}

func (r *txnRig) become(producerID int64, epoch int16) {
	if producerID != r.producerID || epoch != r.epoch || r.sequences == nil {
		r.producerID, r.epoch, r.sequences = producerID, epoch, map[int32]int32{}
	}
}

func (r *txnRig) init(timeoutMs int32, producerID int64, epoch int16) error {
	request := &kmsg.InitProducerIDRequest{TransactionalID: new(transactionalID), TransactionTimeoutMillis: timeoutMs, ProducerID: producerID, ProducerEpoch: epoch}
	return r.settled(func() int16 {
		response := wiretest.Ask[*kmsg.InitProducerIDResponse](r, r.coordinator(), 5, request)
		if response.ErrorCode == 0 {
			r.become(response.ProducerID, response.ProducerEpoch)
		}
		return response.ErrorCode
	})
}

func (r *txnRig) add(partitions ...int32) error {
	request := &kmsg.AddPartitionsToTxnRequest{
		TransactionalID: transactionalID, ProducerID: r.producerID, ProducerEpoch: r.epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: partitions}},
	}
	return r.settled(func() int16 {
		return wiretest.Ask[*kmsg.AddPartitionsToTxnResponse](r, r.coordinator(), 3, request).Topics[0].Partitions[0].ErrorCode
	})
}

// send is a Produce with no AddPartitionsToTxn before it.
func (r *txnRig) send(partition int32, value string) error {
	builder := protocol.Builder{Producer: &protocol.Producer{ID: r.producerID, Epoch: r.epoch, BaseSequence: r.sequences[partition], Transactional: true}}
	builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)})
	request := &kmsg.ProduceRequest{TransactionID: new(transactionalID), Acks: -1, TimeoutMillis: minute, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: builder.Finish()}},
	}}}
	err := r.settled(func() int16 {
		return wiretest.Ask[*kmsg.ProduceResponse](r, r.leader(topic, partition), r.produce, request).Topics[0].Partitions[0].ErrorCode
	})
	if err == nil {
		r.sequences[partition]++
	}
	return err
}

func (r *txnRig) write(partition int32, value string) {
	r.Helper()
	if r.flow == older {
		require.NoError(r, r.add(partition))
	}
	require.NoError(r, r.send(partition, value))
}

func (r *txnRig) finish(commit bool) error {
	request := &kmsg.EndTxnRequest{TransactionalID: transactionalID, ProducerID: r.producerID, ProducerEpoch: r.epoch, Commit: commit}
	return r.settled(func() int16 {
		response := wiretest.Ask[*kmsg.EndTxnResponse](r, r.coordinator(), r.end, request)
		if response.ErrorCode == 0 && r.flow == kip890 {
			r.become(response.ProducerID, response.ProducerEpoch)
		}
		return response.ErrorCode
	})
}

func (r *txnRig) describe() kmsg.DescribeTransactionsResponseTransactionState {
	request := &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{transactionalID}}
	return wiretest.Ask[*kmsg.DescribeTransactionsResponse](r, r.coordinator(), 0, request).TransactionStates[0]
}

func (r *txnRig) awaitState(state string) {
	r.Helper()
	r.until("the transaction is "+state, func() bool { return r.describe().State == state })
}

// committed returns what a read_committed consumer sees of a partition now.
func (r *txnRig) committed(partition int32) []string {
	values, _ := r.read(partition, kgo.ReadCommitted())
	return values
}

// read also reports whether no transaction holds the last stable offset back.
func (r *txnRig) read(partition int32, level kgo.IsolationLevel) (values []string, stable bool) {
	request, asked := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.PartitionMaxBytes = partition, 1<<20
	if level == kgo.ReadCommitted() {
		request.IsolationLevel = 1
	}
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	reply := wiretest.Ask[*kmsg.FetchResponse](r, r.leader(topic, partition), 12, request).Topics[0].Partitions[0]
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{IsolationLevel: level}, &reply, kgo.DefaultDecompressor(), nil)
	require.NoError(r, fetched.Err)
	for _, record := range fetched.Records {
		values = append(values, string(record.Value))
	}
	return values, reply.LastStableOffset == reply.HighWatermark
}

func (r *txnRig) kill(broker int32) {
	require.NoError(r, r.nodes.Kill(broker))
	delete(r.conns, broker)
}
