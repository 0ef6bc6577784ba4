package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// DescribeTransactions shows the state of transactional ids, leaving out the
// topics that the client may not know of.
func init() {
	enter(row{key: kmsg.DescribeTransactions, access: perResource, serve: with((*call).describeTransactions, refuseDescribeTransactions)})
}

func (c *call) describeTransactions(request *kmsg.DescribeTransactionsRequest) kmsg.Response {
	response := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range request.TransactionalIDs {
		described := kmsg.NewDescribeTransactionsResponseTransactionState()
		err := c.checkTransaction(kmsg.ACLOperationDescribe, id)
		if err == nil {
			described, err = c.Coordinator.DescribeTransaction(c, id)
		}
		described.TransactionalID, described.ErrorCode = id, protocol.ErrorCode(err)
		described.Topics = slices.DeleteFunc(described.Topics, func(topic kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
			return !c.mayTopic(kmsg.ACLOperationDescribe, topic.Topic)
		})
		response.TransactionStates = append(response.TransactionStates, described)
	}
	return response
}

func refuseDescribeTransactions(request *kmsg.DescribeTransactionsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range request.TransactionalIDs {
		response.TransactionStates = append(response.TransactionStates,
			kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: protocol.ErrorCode(err)})
	}
	return response
}
