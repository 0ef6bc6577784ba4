package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

// AddOffsetsToTxn adds a group's partition of __consumer_offsets to a
// transaction, before its TxnOffsetCommit. KIP-890 producers skip it. v2 knows
// PRODUCER_FENCED.
func init() {
	enter(row{key: kmsg.AddOffsetsToTxn, maxVersion: 4, access: perResource, serve: with((*call).addOffsetsToTxn, refuseAddOffsetsToTxn)})
}

func (c *call) addOffsetsToTxn(request *kmsg.AddOffsetsToTxnRequest) kmsg.Response {
	response := kmsg.NewPtrAddOffsetsToTxnResponse()
	response.ErrorCode = c.transactionCode(c.addOffsetsPartition(request), request.Version >= 2)
	return response
}

func (c *call) addOffsetsPartition(request *kmsg.AddOffsetsToTxnRequest) error {
	if err := c.checkTransaction(kmsg.ACLOperationWrite, request.TransactionalID); err != nil {
		return err
	}
	if err := c.checkGroup(kmsg.ACLOperationRead, request.Group); err != nil {
		return err
	}
	topic, err := c.internalTopic(protocol.ConsumerOffsetsTopic)
	if err != nil {
		return err
	}
	return c.Coordinator.AddToTransaction(c, txn.Partitions{
		TransactionalID: request.TransactionalID,
		Producer:        txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch},
		Partitions:      []protocol.TopicPartition{{Topic: topic.Name, Partition: coordinator.PartitionFor(request.Group, int32(len(topic.Partitions)))}},
		From:            c.connection(),
	})
}

func refuseAddOffsetsToTxn(_ *kmsg.AddOffsetsToTxnRequest, err error) kmsg.Response {
	response := kmsg.NewPtrAddOffsetsToTxnResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
