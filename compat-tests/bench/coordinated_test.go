package bench

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// applications is how many groups or transactional producers work side by side.
const applications = 16

func commitRequest(group, topic string, offset int64) *kmsg.OffsetCommitRequest {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Version, request.Group = 8, group
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}}
	return request
}

// commitOffsets has each group keep as many commits in flight as a producer does requests.
func commitOffsets(t *testing.T, s *server) []float64 {
	const each = 1500
	topic, admin := s.createTopic(t, 1), kadm.NewClient(rig.Client(t, s.addrs))
	var pipes []*pipe
	for i := range applications {
		// This has the coordinator found and loaded.
		require.NoError(t, admin.CommitAllOffsets(t.Context(), fmt.Sprint(topic, "-", i), kadm.Offsets{topic: {0: {Topic: topic}}}))
		pipes = append(pipes, dial(t, s.addrs[0]))
	}
	// kfake keeps commits in no topic.
	stored := func() (records int64) {
		ends, err := admin.ListEndOffsets(t.Context(), protocol.ConsumerOffsetsTopic)
		require.NoError(t, err)
		ends.Each(func(end kadm.ListedOffset) { records += end.Offset })
		return records
	}
	var before int64
	if s.name != kfake {
		before = stored()
	}
	wall, _ := s.measure(t, func() {
		together(t, applications, func(i int) error {
			return pipes[i].exchange(encode(commitRequest(fmt.Sprint(topic, "-", i), topic, 7)), each, 1, inFlight, func(reply []byte) error {
				// The one partition's error code comes last but for three empty tag lists.
				code := reply[len(reply)-5:]
				return kerr.ErrorForCode(int16(code[0])<<8 | int16(code[1]))
			})
		})
	})
	for i := range applications {
		offsets, err := admin.FetchOffsets(t.Context(), fmt.Sprint(topic, "-", i))
		require.NoError(t, err)
		require.EqualValues(t, 7, offsets[topic][0].At)
	}
	if s.name != kfake {
		require.GreaterOrEqual(t, stored()-before, int64(applications*each), "each commit is a record")
	}
	return []float64{rate(applications*each, wall)}
}

// transact has each producer write one record a transaction, in KIP-890's flow.
func transact(t *testing.T, s *server) []float64 {
	const each = 150
	topic, client := s.createTopic(t, 1), rig.Client(t, s.addrs)
	var conns []*wiretest.Conn
	var producers []protocol.Producer
	for i := range applications {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID, request.TransactionTimeoutMillis = new(fmt.Sprint(topic, "-", i)), 60_000
		reply, err := request.RequestWith(t.Context(), client)
		require.NoError(t, err)
		require.NoError(t, kerr.ErrorForCode(reply.ErrorCode))
		conns = append(conns, wiretest.Dial(t, s.addrs[0]))
		producers = append(producers, protocol.Producer{ID: reply.ProducerID, Epoch: reply.ProducerEpoch, Transactional: true})
	}
	wall, _ := s.measure(t, func() {
		together(t, applications, func(i int) (err error) {
			for n := 0; n < each && err == nil; n++ {
				err = commitOneRecord(conns[i], topic, fmt.Sprint(topic, "-", i), &producers[i])
			}
			return err
		})
	})
	s.processes[0].Await("a record and a marker for each transaction", func() bool {
		stable, err := kadm.NewClient(client).ListCommittedOffsets(t.Context(), topic)
		return err == nil && stable[topic][0].Offset == 2*applications*each
	})
	request := fetchRequest(topic, 0, 0, 1<<20, 0)
	request.IsolationLevel = 1
	committed := wiretest.Ask[*kmsg.FetchResponse](t, conns[0], fetchVersion, request).Topics[0].Partitions[0]
	require.Greater(t, len(committed.RecordBatches), applications*each*(100+2*protocol.BatchHeaderSize))
	require.Empty(t, committed.AbortedTransactions)
	return []float64{rate(applications*each, wall)}
}

func commitOneRecord(conn *wiretest.Conn, topic, transactionalID string, producer *protocol.Producer) error {
	builder := protocol.Builder{Producer: producer}
	builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, 100)})
	produce := produceRequest(topic, 0, builder.Finish())
	produce.TransactionID = &transactionalID
	_, err := askUntilSettled(conn, produce, func(reply *kmsg.ProduceResponse) int16 { return reply.Topics[0].Partitions[0].ErrorCode })
	if err != nil {
		return err
	}
	end := &kmsg.EndTxnRequest{Version: 5, TransactionalID: transactionalID, ProducerID: producer.ID, ProducerEpoch: producer.Epoch, Commit: true}
	ended, err := askUntilSettled(conn, end, func(reply *kmsg.EndTxnResponse) int16 { return reply.ErrorCode })
	if err == nil {
		producer.ID, producer.Epoch = ended.ProducerID, ended.ProducerEpoch
	}
	return err
}

// askUntilSettled asks again, as any client does, while the last transaction is still ending.
func askUntilSettled[Reply kmsg.Response](conn *wiretest.Conn, request kmsg.Request, code func(Reply) int16) (reply Reply, err error) {
	for range 1000 {
		var response kmsg.Response
		if response, err = conn.Request(request); err != nil {
			break
		}
		reply = response.(Reply)
		if err = kerr.ErrorForCode(code(reply)); !errors.Is(err, kerr.ConcurrentTransactions) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return reply, err
}
