package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

// InitProducerId gives an idempotent producer a new id, or a transactional one
// its id and an epoch that fences every earlier instance.
//
// v3 lets a producer name the id and epoch that it had, and v4 knows PRODUCER_FENCED.
func init() {
	enter(row{key: kmsg.InitProducerID, minVersion: 0, maxVersion: 5, access: perResource, serve: with((*call).initProducerID, refuseInitProducerID)})
}

func (c *call) initProducerID(request *kmsg.InitProducerIDRequest) kmsg.Response {
	if err := c.checkInitProducerID(request); err != nil {
		c.refused(err)
		return refuseInitProducerID(request, err)
	}
	if request.TransactionalID != nil {
		return c.initTransactionalProducer(request)
	}
	id, err := c.ProducerIDs.Next(c)
	if err != nil {
		// Every client retries this one, which is what a controller's absence calls for.
		return refuseInitProducerID(request, kerr.CoordinatorLoadInProgress)
	}
	response := kmsg.NewPtrInitProducerIDResponse()
	response.ProducerID = id
	return response
}

func (c *call) initTransactionalProducer(request *kmsg.InitProducerIDRequest) kmsg.Response {
	producer, err := c.Coordinator.InitProducer(c, txn.Init{
		TransactionalID: *request.TransactionalID,
		TimeoutMs:       request.TransactionTimeoutMillis,
		Current:         txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch},
	})
	if err != nil {
		c.transactionCode(err, true)
		return refuseInitProducerID(request, err)
	}
	response := kmsg.NewPtrInitProducerIDResponse()
	response.ProducerID, response.ProducerEpoch = producer.ID, producer.Epoch
	return response
}

func (c *call) checkInitProducerID(request *kmsg.InitProducerIDRequest) error {
	id := request.TransactionalID
	switch {
	case id != nil && !c.mayTransaction(kmsg.ACLOperationWrite, *id):
		return kerr.TransactionalIDAuthorizationFailed
	case id == nil && !c.Guard.AllowsAny(c.Conn.Session, kmsg.ACLOperationWrite, kmsg.ACLResourceTypeTopic) && !c.mayCluster(kmsg.ACLOperationIdempotentWrite):
		return protocol.Errorf(kerr.ClusterAuthorizationFailed, "an idempotent producer needs Write on a topic, or IdempotentWrite on the cluster")
	case (request.ProducerID == -1) != (request.ProducerEpoch == -1):
		return protocol.Errorf(kerr.InvalidRequest, "a producer must name both its id and its epoch, or neither")
	}
	return nil
}

func refuseInitProducerID(request *kmsg.InitProducerIDRequest, err error) kmsg.Response {
	response := kmsg.NewPtrInitProducerIDResponse()
	response.ErrorCode, response.ProducerEpoch = fencedCode(err, request.Version >= 4), -1
	return response
}
