package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/txn"
)

// EndTxn commits or aborts a transaction. v2 knows PRODUCER_FENCED. v5 gives the
// producer a new epoch for its next transaction (KIP-890), so that nothing
// delayed from this one can be taken for part of that.
func init() {
	enter(row{key: kmsg.EndTxn, maxVersion: 5, access: perResource, serve: with((*call).endTxn, refuseEndTxn)})
}

func (c *call) endTxn(request *kmsg.EndTxnRequest) kmsg.Response {
	response := kmsg.NewPtrEndTxnResponse()
	if err := c.checkTransaction(kmsg.ACLOperationWrite, request.TransactionalID); err != nil {
		response.ErrorCode = c.refused(err)
		return response
	}
	next, err := c.Coordinator.EndTransaction(c, txn.End{
		TransactionalID: request.TransactionalID,
		Producer:        txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch},
		Commit:          request.Commit,
		V2:              request.Version >= 5,
		From:            c.connection(),
	})
	if response.ErrorCode = c.transactionCode(err, request.Version >= 2); err == nil {
		response.ProducerID, response.ProducerEpoch = next.ID, next.Epoch
	}
	return response
}

func (c *call) connection() txn.Connection {
	return txn.Connection{ID: c.Conn.ID, Opened: c.Conn.Opened}
}

func refuseEndTxn(request *kmsg.EndTxnRequest, err error) kmsg.Response {
	response := kmsg.NewPtrEndTxnResponse()
	response.ErrorCode = fencedCode(err, request.Version >= 2)
	return response
}
