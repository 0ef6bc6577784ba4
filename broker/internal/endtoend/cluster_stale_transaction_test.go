package endtoend

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// Before KIP-890 a producer keeps its epoch, so to a coordinator that has been
// replaced a request of a later transaction looks like a retry.
func TestReplacedCoordinatorTakesNoLaterTransactionForARetry(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"AddPartitionsToTxn", "EndTxn"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startStraggling(t, map[string]string{"transaction.state.log.num.partitions": "1"})
			s.lead("orders", 3, 4)
			ask[*kmsg.FindCoordinatorResponse](t, s.other.addr, &kmsg.FindCoordinatorRequest{CoordinatorType: 1, CoordinatorKeys: []string{"id"}})
			s.place(protocol.TransactionStateTopic, 2, 3, 4)
			var producer *kmsg.InitProducerIDResponse
			eventually(t, func(t *assert.CollectT) {
				producer = ask[*kmsg.InitProducerIDResponse](t, s.straggler.addr,
					&kmsg.InitProducerIDRequest{TransactionalID: new("id"), TransactionTimeoutMillis: 600_000, ProducerID: -1, ProducerEpoch: -1})
				assert.Zero(t, producer.ErrorCode)
			})
			add := &kmsg.AddPartitionsToTxnRequest{
				Version: 3, TransactionalID: "id", ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch,
				Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "orders", Partitions: []int32{0}}},
			}
			commit := &kmsg.EndTxnRequest{Version: 3, TransactionalID: "id", ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Commit: true}
			receive := func(t require.TestingT, conn *wiretest.Conn, request kmsg.Request) error {
				response, err := conn.Receive(request)
				require.NoError(t, err)
				if ended, ok := response.(*kmsg.EndTxnResponse); ok {
					return kerr.ErrorForCode(ended.ErrorCode)
				}
				return kerr.ErrorForCode(response.(*kmsg.AddPartitionsToTxnResponse).Topics[0].Partitions[0].ErrorCode)
			}
			succeed := func(conn *wiretest.Conn, requests ...kmsg.Request) {
				for _, request := range requests {
					eventually(t, func(t *assert.CollectT) {
						require.NoError(t, conn.Send(request))
						assert.NoError(t, receive(t, conn, request))
					})
				}
			}
			old, current := wiretest.Dial(t, s.straggler.addr), wiretest.Dial(t, s.other.addr)
			var stray kmsg.Request = add
			if succeed(old, add, add); name == "EndTxn" {
				stray = commit
				succeed(old, commit, commit)
			}

			s.route.hold()
			s.place(protocol.TransactionStateTopic, 3, 4)
			if succeed(current, commit); name == "EndTxn" {
				succeed(current, add)
			}
			require.NoError(t, old.Send(stray))
			_, err := listOffset(t, s.straggler.addr, protocol.TransactionStateTopic, -1)
			require.ErrorIs(t, err, kerr.NotLeaderForPartition)
			s.route.release()
			require.ErrorIs(t, receive(t, old, stray), kerr.NotCoordinator)
		})
	}
}
