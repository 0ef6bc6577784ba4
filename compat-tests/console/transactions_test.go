package console

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/protocol"
)

// openTransaction writes to a topic's first partition, and leaves the transaction open.
func (c *cluster) openTransaction(id, topic string) *kgo.Client {
	c.t.Helper()
	producer := rig.Client(c.t, c.addrs, kgo.TransactionalID(id), kgo.TransactionTimeout(15*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(c.t, producer.BeginTransaction())
	require.NoError(c.t, producer.ProduceSync(c.t.Context(), &kgo.Record{Topic: topic, Value: []byte("open")}).FirstErr())
	return producer
}

func TestOnlyTheTransactionThatWasShownIsAborted(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("payments", 3)
	b.startProducer("payments", 20)
	b.visit("transactions", "No open transaction")
	b.shoot("transactions-empty")
	ledger := b.openTransaction("ledger", "payments")
	b.openTransaction("refunds", "payments")
	b.moveLeader("payments", 0)
	b.sees("ledger", "refunds", "payments: 0", "of 15 min")
	b.shoot("transactions")

	b.search("ledger")
	b.counts("tbody tr", 1)
	b.press("Abort")
	b.shoot("form-abort")
	require.NoError(t, ledger.EndTransaction(t.Context(), kgo.TryCommit))
	require.NoError(t, ledger.BeginTransaction())
	require.NoError(t, ledger.ProduceSync(t.Context(), &kgo.Record{Topic: "payments", Partition: 1}).FirstErr())
	b.press("Abort and fence")
	b.sees("has ended meanwhile")
	b.confirm("Cancel", "payments: 1")
	b.press("Abort")
	b.confirm("Abort and fence", "fenced its producer", "Nothing matches")
	require.Error(t, ledger.EndTransaction(t.Context(), kgo.TryCommit))
}

func TestAHangingTransactionIsFoundAndAborted(t *testing.T) {
	t.Parallel()
	// The long session keeps the broker that hangs below from being fenced, after which it would not be asked.
	settings := map[string]string{"transaction.partition.verification.enable": "false", "broker.session.timeout.ms": "600000"}
	b := startCluster(t, 3, rig.Options{Settings: settings}).open(1, "")
	b.createTopic("payments", 1)
	// A write that the coordinator never hears of, as from a client before Kafka 4.
	lost := rig.Client(t, b.addrs, kgo.TransactionalID("lost"), kgo.MaxVersions(kversion.V3_6_0()))
	id, epoch, err := lost.ProducerID(t.Context())
	require.NoError(t, err)
	batch := protocol.Builder{Producer: &protocol.Producer{ID: id, Epoch: epoch, Transactional: true}}
	batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: []byte("lost")})
	request := kmsg.NewPtrProduceRequest()
	request.TransactionID, request.Acks, request.TimeoutMillis = new("lost"), -1, 60_000
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: "payments", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.Finish()}}}}
	response, err := request.RequestWith(t.Context(), lost.Broker(int(b.leaderOf("payments", 0))))
	require.NoError(t, err)
	require.Zero(t, response.Topics[0].Partitions[0].ErrorCode)

	b.visit("transactions", "No open transaction")
	b.press("Find hanging transactions")
	b.sees("payments: 0")
	b.shoot("transactions-hanging")
	b.press("Abort")
	b.sees("payments-0 from offset 0")
	b.confirm("Abort", fmt.Sprintf("producer %d in 1 partition", id), "No hanging transaction was found")

	b.hangBroker(3)
	b.sees("broker 3 gave no answer")
}
