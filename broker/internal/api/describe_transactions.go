package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// DescribeTransactions shows the state of transactional ids, leaving out the
// topics that the client may not know of. Another broker adds a [peer.Inquiry].
func init() {
	enter(row{key: kmsg.DescribeTransactions, access: perResource, serve: with((*call).describeTransactions, refuseDescribeTransactions)})
}

func (c *call) describeTransactions(request *kmsg.DescribeTransactionsRequest) kmsg.Response {
	response := kmsg.NewPtrDescribeTransactionsResponse()
	if inquiry, err := peer.ReadInquiry(request); inquiry != nil || err != nil {
		peer.AddVerdicts(response, c.answerInquiry(inquiry, err))
	}
	for _, id := range request.TransactionalIDs {
		described := kmsg.NewDescribeTransactionsResponseTransactionState()
		err := c.checkTransaction(kmsg.ACLOperationDescribe, id)
		if err == nil {
			described, err = c.Coordinator.DescribeTransaction(c, id)
		}
		described.TransactionalID, described.ErrorCode = id, protocol.ErrorCode(err)
		described.Topics = slices.DeleteFunc(described.Topics, func(topic kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
			return !c.seesTopic(topic.Topic)
		})
		response.TransactionStates = append(response.TransactionStates, described)
	}
	return response
}

// answerInquiry gives no verdicts if it refuses.
func (c *call) answerInquiry(inquiry *peer.Inquiry, malformed error) coordinator.Verdicts {
	switch {
	case !c.mayCluster(kmsg.ACLOperationClusterAction):
		c.refused(protocol.Errorf(kerr.ClusterAuthorizationFailed, "asking about a log's open transactions needs ClusterAction on the cluster"))
	case malformed != nil:
		c.refused(protocol.Errorf(kerr.InvalidRequest, "cannot read the inquiry about open transactions: %s", malformed.Error()))
	default:
		return c.Reconciler.Answer(c, *inquiry)
	}
	return coordinator.Verdicts{}
}

func refuseDescribeTransactions(request *kmsg.DescribeTransactionsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range request.TransactionalIDs {
		response.TransactionStates = append(response.TransactionStates,
			kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: protocol.ErrorCode(err)})
	}
	return response
}
