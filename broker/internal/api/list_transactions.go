package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ListTransactions lists the transactional ids that this broker coordinates and
// the client may know of. v1 filters by age, and v2 by a pattern.
func init() {
	enter(row{key: kmsg.ListTransactions, maxVersion: 2, access: perResource, serve: with((*call).listTransactions, refuseListTransactions)})
}

func (c *call) listTransactions(request *kmsg.ListTransactionsRequest) kmsg.Response {
	listed, unknownStates, err := c.Coordinator.ListTransactions(c, request)
	response := kmsg.NewPtrListTransactionsResponse()
	response.ErrorCode, response.UnknownStateFilters = c.groupCode(err), unknownStates
	response.TransactionStates = slices.DeleteFunc(listed, func(state kmsg.ListTransactionsResponseTransactionState) bool {
		return !c.has(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTransactionalId, state.TransactionalID)
	})
	return response
}

func refuseListTransactions(_ *kmsg.ListTransactionsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrListTransactionsResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
