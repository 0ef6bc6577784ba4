package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

// AddPartitionsToTxn tells a coordinator where a transaction is about to write.
//
// Up to v3 it comes from a producer, and v2 knows PRODUCER_FENCED. From v4 it
// comes from a broker that has been sent a transaction's first write, and may
// ask only whether the partitions were added.
func init() {
	enter(row{key: kmsg.AddPartitionsToTxn, maxVersion: 5, access: perResource, serve: with((*call).addPartitionsToTxn, refuseAddPartitionsToTxn)})
}

const firstBrokerAddPartitionsVersion = 4

func (c *call) addPartitionsToTxn(request *kmsg.AddPartitionsToTxnRequest) kmsg.Response {
	if request.Version < firstBrokerAddPartitionsVersion {
		return c.addPartitionsForProducer(request)
	}
	if !c.mayCluster(kmsg.ACLOperationClusterAction) {
		err := protocol.Errorf(kerr.ClusterAuthorizationFailed, "AddPartitionsToTxn v%d is for brokers, and needs ClusterAction on the cluster", request.Version)
		c.refused(err)
		return refuseAddPartitionsToTxn(request, err)
	}

	response := kmsg.NewPtrAddPartitionsToTxnResponse()
	for _, transaction := range request.Transactions {
		members := txn.Partitions{
			TransactionalID: transaction.TransactionalID, Producer: txn.Producer{ID: transaction.ProducerID, Epoch: transaction.ProducerEpoch}, V2: true,
		}
		for _, topic := range transaction.Topics {
			members.Partitions = appendPartitions(members.Partitions, topic.Topic, topic.Partitions)
		}
		outcomes := c.enlistExisting(members, transaction.VerifyOnly, func(string) bool { return true })

		result := kmsg.AddPartitionsToTxnResponseTransaction{TransactionalID: transaction.TransactionalID}
		for _, topic := range transaction.Topics {
			replies := kmsg.AddPartitionsToTxnResponseTransactionTopic{Topic: topic.Topic}
			for _, index := range topic.Partitions {
				replies.Partitions = append(replies.Partitions,
					kmsg.AddPartitionsToTxnResponseTransactionTopicPartition{Partition: index, ErrorCode: protocol.ErrorCode(outcomes[0])})
				outcomes = outcomes[1:]
			}
			result.Topics = append(result.Topics, replies)
		}
		response.Transactions = append(response.Transactions, result)
	}
	return response
}

func (c *call) addPartitionsForProducer(request *kmsg.AddPartitionsToTxnRequest) kmsg.Response {
	if err := c.checkTransaction(kmsg.ACLOperationWrite, request.TransactionalID); err != nil {
		c.refused(err)
		return refuseAddPartitionsToTxn(request, err)
	}
	members := txn.Partitions{
		TransactionalID: request.TransactionalID, Producer: txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch}, From: c.connection(),
	}
	for _, topic := range request.Topics {
		members.Partitions = appendPartitions(members.Partitions, topic.Topic, topic.Partitions)
	}
	outcomes := c.enlistExisting(members, false, func(topic string) bool {
		return !protocol.IsInternalTopic(topic) && c.mayTopic(kmsg.ACLOperationWrite, topic)
	})
	return addPartitionsResponse(request, func(i int) int16 { return c.transactionCode(outcomes[i], request.Version >= 2) })
}

// enlistExisting is enlist if every partition exists and is allowed, and otherwise adds none.
func (c *call) enlistExisting(members txn.Partitions, verifyOnly bool, allowed func(topic string) bool) []error {
	outcomes, valid := sameOutcome(members, kerr.OperationNotAttempted), true
	for i, name := range members.Partitions {
		if !allowed(name.Topic) {
			outcomes[i], valid = kerr.TopicAuthorizationFailed, false
		} else if topic := c.image.Topic(name.Topic); topic.Partition(name.Partition) == nil {
			outcomes[i], valid = kerr.UnknownTopicOrPartition, false
		} else if topic.ReadOnly() && !members.V2 {
			// A leader that asks has checked this itself, and may have heard of a promotion first.
			outcomes[i], valid = c.image.WriteRefusal(topic), false
		}
	}
	if !valid {
		return outcomes
	}
	return c.enlist(members, verifyOnly)
}

func appendPartitions(names []protocol.TopicPartition, topic string, indexes []int32) []protocol.TopicPartition {
	for _, index := range indexes {
		names = append(names, protocol.TopicPartition{Topic: topic, Partition: index})
	}
	return names
}

func refuseAddPartitionsToTxn(request *kmsg.AddPartitionsToTxnRequest, err error) kmsg.Response {
	response := addPartitionsResponse(request, func(int) int16 { return protocol.ErrorCode(err) })
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}

// addPartitionsResponse answers a producer, with the code of the i-th partition that it named.
func addPartitionsResponse(request *kmsg.AddPartitionsToTxnRequest, code func(i int) int16) *kmsg.AddPartitionsToTxnResponse {
	response, i := kmsg.NewPtrAddPartitionsToTxnResponse(), 0
	for _, topic := range request.Topics {
		replies := kmsg.AddPartitionsToTxnResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			replies.Partitions = append(replies.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: index, ErrorCode: code(i)})
			i++
		}
		response.Topics = append(response.Topics, replies)
	}
	return response
}
