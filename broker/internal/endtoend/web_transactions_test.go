package endtoend

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/protocol"
)

type listedTransactions struct {
	Transactions []struct {
		TransactionalID string
		Coordinator     int32
		StartTimestamp  int64
		Partitions      map[string][]int32
	}
	Gaps []string
}

func (s site) openTransaction(id string) *kgo.Client {
	producer := s.kafka(kgo.TransactionalID(id), kgo.TransactionTimeout(10*time.Minute))
	require.NoError(s.t, producer.BeginTransaction())
	require.NoError(s.t, producer.ProduceSync(s.t.Context(), &kgo.Record{Topic: "t", Value: []byte(id)}).FirstErr())
	return producer
}

func TestOpenTransactionsOfEveryCoordinatorAreListedAndFenced(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Brokers(2), brokertest.Topic("t", 1), brokertest.Setting("transaction.state.log.num.partitions", "2"))
	admin, mallory := s.as("admin", "admin"), s.as("mallory", "mallory")
	require.JSONEq(t, `{"transactions":[]}`, admin.expect(http.StatusOK, "GET transactions"))
	producers := []*kgo.Client{s.openTransaction("a"), s.openTransaction("b")}
	listed := fetchJSON[listedTransactions](admin, "GET transactions").Transactions
	require.Len(t, listed, 2)
	require.NotEqual(t, listed[0].Coordinator, listed[1].Coordinator)
	require.Empty(t, fetchJSON[listedTransactions](mallory, "GET transactions").Transactions)
	require.JSONEq(t, `{"hanging":[]}`, admin.expect(http.StatusOK, "GET transactions/hanging"))

	for i, open := range listed {
		require.Equal(t, map[string][]int32{"t": {0}}, open.Partitions)
		abort := fmt.Sprintf(`POST transactions/abort {"transactionalId":%q,"fence":%%t,"startTimestamp":%%d}`, open.TransactionalID)
		require.Contains(t, admin.expect(http.StatusConflict, fmt.Sprintf(abort, false, open.StartTimestamp)), "is not hanging")
		require.Contains(t, admin.expect(http.StatusConflict, fmt.Sprintf(abort, true, open.StartTimestamp-1)), "has ended meanwhile")
		for _, right := range []string{"DESCRIBE", "WRITE"} {
			require.Contains(t, mallory.expect(http.StatusForbidden, fmt.Sprintf(abort, true, open.StartTimestamp)), right+" on transactional id")
			admin.expect(http.StatusOK, fmt.Sprintf(`POST acls {"principal":"mallory","resourceType":"TRANSACTIONAL_ID","resourceName":%q,"operations":[%q]}`, open.TransactionalID, right))
			admin.awaitACLs()
		}
		require.JSONEq(t, `{"fenced":true,"aborted":[]}`, mallory.expect(http.StatusOK, fmt.Sprintf(abort, true, open.StartTimestamp)))
		require.Error(t, producers[i].EndTransaction(t.Context(), kgo.TryCommit))
	}
	require.Empty(t, fetchJSON[listedTransactions](admin, "GET transactions").Transactions)
	admin.expect(http.StatusNotFound, `POST transactions/abort {"transactionalId":"nobody"}`)
	for _, body := range []string{`{}`, `{"producerId":-1}`, `{"transactionalId":"a","producerId":1}`} {
		admin.expect(http.StatusBadRequest, "POST transactions/abort "+body)
	}
}

// awaitACLs returns once every broker has as many ACLs as the HTTP port lists.
func (s site) awaitACLs() {
	want := len(listedACLs(s))
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	for _, broker := range s.kafka().SeedBrokers() {
		for count := 0; count != want; {
			response, err := request.RequestWith(s.t.Context(), broker)
			require.NoError(s.t, err)
			count = 0
			for _, resource := range response.Resources {
				count += len(resource.ACLs)
			}
		}
	}
}

func TestAHangingTransactionIsFoundAndAbortedOverHTTP(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Brokers(2), brokertest.Topic("t", 2), brokertest.Settings(map[string]string{
		"transaction.partition.verification.enable": "false", "transaction.state.log.num.partitions": "1",
	}))
	admin, mallory := s.as("admin", "admin"), s.as("mallory", "mallory")
	// Writes that the coordinator never hears of, as from a client before Kafka 4.
	lost := s.kafka(kgo.TransactionalID("lost"), kgo.MaxVersions(kversion.V3_6_0()))
	id, epoch, err := lost.ProducerID(t.Context())
	require.NoError(t, err)
	for _, p := range []int32{0, 1} {
		batch := protocol.Builder{Producer: &protocol.Producer{ID: id, Epoch: epoch, Transactional: true}}
		batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: []byte("lost")})
		request := kmsg.NewPtrProduceRequest()
		request.TransactionID, request.Acks = new("lost"), -1
		request.Topics = []kmsg.ProduceRequestTopic{{Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p, Records: batch.Finish()}}}}
		leader := fetchJSON[struct{ Partitions []struct{ Leader int } }](admin, "GET topics/t").Partitions[p].Leader
		response, err := request.RequestWith(t.Context(), lost.Broker(leader))
		require.NoError(t, err)
		require.Zero(t, response.Topics[0].Partitions[0].ErrorCode)
	}
	running := s.openTransaction("running")
	runningID, _, err := running.ProducerID(t.Context())
	require.NoError(t, err)

	const abort = `POST transactions/abort {"producerId":%d}`
	require.Contains(t, mallory.expect(http.StatusForbidden, fmt.Sprintf(abort, id)), "ALTER on the cluster")
	admin.expect(http.StatusOK, `POST acls {"principal":"mallory","resourceType":"CLUSTER","operations":["ALTER"]}`)
	require.Contains(t, mallory.expect(http.StatusForbidden, "GET transactions/hanging"), "READ on the topics")
	admin.expect(http.StatusOK, `POST acls {"principal":"mallory","resourceType":"TOPIC","resourceName":"t","operations":["READ"]}`)
	admin.awaitACLs()
	require.Contains(t, mallory.expect(http.StatusForbidden, "GET transactions/hanging"), "Describe on topic __transaction_state")
	admin.expect(http.StatusOK, `POST acls {"principal":"mallory","resourceType":"TOPIC","resourceName":"*","operations":["DESCRIBE"]}`)
	require.Contains(t, mallory.expect(http.StatusForbidden, fmt.Sprintf(abort, runningID)), "Describe on every transactional id", "a hidden one does not hang")

	require.Len(t, fetchJSON[struct{ Hanging []any }](admin, "GET transactions/hanging").Hanging, 2)
	require.Len(t, fetchJSON[struct{ Aborted []any }](admin, fmt.Sprintf(abort, id)).Aborted, 2)
	require.Contains(t, admin.expect(http.StatusConflict, fmt.Sprintf(abort, id)), "nothing was aborted")
	require.NoError(t, running.EndTransaction(t.Context(), kgo.TryCommit))
}

func TestTransactionsThatCannotBeAskedForLeaveAGap(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Faults(), brokertest.Brokers(2), brokertest.Topic("t", 1), brokertest.Setting("transaction.state.log.num.partitions", "1"))
	s.openTransaction("a")
	s.expect(http.StatusOK, `POST faults/move-coordinator {"transactionalId":"a","to":1}`)
	s.expect(http.StatusOK, `POST faults/requests {"drop":true,"api":"ListTransactions","broker":2}`)
	listed := fetchJSON[listedTransactions](s, "GET transactions")
	require.Len(t, listed.Transactions, 1)
	require.Equal(t, []string{"broker 2 gave no answer"}, listed.Gaps)
}
