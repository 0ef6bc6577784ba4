package api

import (
	"cmp"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

// TxnOffsetCommit stores a group's positions as part of a transaction: they
// count only if it commits.
//
// v2 adds the leader epoch, v3 the member, v4 TRANSACTION_ABORTABLE, v5 does the
// work of AddOffsetsToTxn too (KIP-890), and v6 names topics by id.
func init() {
	enter(row{key: kmsg.TxnOffsetCommit, maxVersion: 6, access: perResource, serve: with((*call).txnOffsetCommit, refuseTxnOffsetCommit)})
}

func (c *call) txnOffsetCommit(request *kmsg.TxnOffsetCommitRequest) kmsg.Response {
	err := c.checkTransaction(kmsg.ACLOperationWrite, request.TransactionalID)
	if err == nil {
		err = c.checkGroup(kmsg.ACLOperationRead, request.Group)
	}
	if err != nil {
		c.refused(err)
		return refuseTxnOffsetCommit(request, err)
	}

	response := txnOffsetCommitResponse(request, nil)
	commit := offsets.Commit{
		Group: request.Group, MemberID: request.MemberID, InstanceID: request.InstanceID, Generation: request.Generation, Version: request.Version,
	}
	var replies []*kmsg.TxnOffsetCommitResponseTopicPartition
	for i, asked := range request.Topics {
		topic, topicErr := c.offsetTopic(asked.Topic, asked.TopicID, request.Version >= 6)
		for j, p := range asked.Partitions {
			reply := &response.Topics[i].Partitions[j]
			if err := checkOffsetPartition(topic, topicErr, p.Partition); err != nil {
				reply.ErrorCode = c.refused(err)
				continue
			}
			offset := offsets.Partition{
				TopicPartition: protocol.TopicPartition{Topic: topic.Name, Partition: p.Partition}, TopicID: topic.ID,
				Offset: p.Offset, LeaderEpoch: p.LeaderEpoch,
			}
			if p.Metadata != nil {
				offset.Metadata = *p.Metadata
			}
			commit.Partitions, replies = append(commit.Partitions, offset), append(replies, reply)
		}
	}
	if len(replies) == 0 {
		return response
	}

	err = c.commitInTransaction(request, &commit)
	c.transactionCode(err, true)
	for i, reply := range replies {
		reply.ErrorCode = txnOffsetCommitCode(cmp.Or(err, commit.Partitions[i].Err), request.Version)
	}
	listRefusalsFirst(response)
	return response
}

// listRefusalsFirst gives Kafka's order: what never reached the coordinator, and then the rest.
func listRefusalsFirst(response *kmsg.TxnOffsetCommitResponse) {
	moveToFront(response.Topics, func(topic kmsg.TxnOffsetCommitResponseTopic) bool {
		return moveToFront(topic.Partitions, func(p kmsg.TxnOffsetCommitResponseTopicPartition) bool {
			return p.ErrorCode == kerr.UnknownTopicOrPartition.Code || p.ErrorCode == kerr.UnknownTopicID.Code ||
				p.ErrorCode == kerr.TopicAuthorizationFailed.Code
		}) > 0
	})
}

func (c *call) commitInTransaction(request *kmsg.TxnOffsetCommitRequest, commit *offsets.Commit) (err error) {
	if request.Group == "" {
		return protocol.Errorf(kerr.InvalidGroupID, "a group id cannot be empty")
	}
	if request.ProducerID < 0 {
		return protocol.Errorf(kerr.InvalidProducerIDMapping, "offsets cannot be committed for producer %d", request.ProducerID)
	}
	if request.ProducerEpoch < 0 {
		return protocol.Errorf(kerr.InvalidProducerEpoch, "offsets cannot be committed at producer epoch %d", request.ProducerEpoch)
	}
	commit.Transaction = &shard.Transaction{ProducerID: request.ProducerID, ProducerEpoch: request.ProducerEpoch, V2: request.Version >= 5}
	if err := c.confirmOffsetsPartition(request, commit.Transaction); err != nil {
		return err
	}
	pending, err := c.Coordinator.CommitOffsets(c, commit)
	if err != nil {
		return err
	}
	return pending.Wait(c)
}

// confirmOffsetsPartition does for the group's partition of __consumer_offsets
// what Produce does for any other, and sets the transaction's guard.
func (c *call) confirmOffsetsPartition(request *kmsg.TxnOffsetCommitRequest, transaction *shard.Transaction) error {
	topic := c.image.Topic(protocol.ConsumerOffsetsTopic)
	if topic == nil {
		return kerr.NotCoordinator
	}
	partition, err := c.Replicas.Lookup(topic.ID, coordinator.PartitionFor(request.Group, int32(len(topic.Partitions))))
	if err != nil {
		return kerr.NotCoordinator
	}
	if c.Reconciler.Doubts(partition, transaction.ProducerID, transaction.ProducerEpoch) {
		if err := c.Reconciler.Settle(c, partition, transaction.ProducerID); err != nil {
			return err
		}
	}
	probe := protocol.Builder{Producer: &protocol.Producer{ID: transaction.ProducerID, Epoch: transaction.ProducerEpoch, Transactional: true}}
	probe.Add(protocol.Record{})
	guard, needed, err := partition.Guard(probe.Finish(), transaction.V2)
	if errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.KafkaStorageError) {
		return kerr.NotCoordinator
	}
	if err != nil || !needed {
		return err
	}
	transaction.Guard = uint64(guard)
	return c.confirmMembership(txn.Partitions{
		TransactionalID: request.TransactionalID,
		Producer:        txn.Producer{ID: transaction.ProducerID, Epoch: transaction.ProducerEpoch},
		Partitions:      []protocol.TopicPartition{partition.ID().TopicPartition},
		V2:              transaction.V2,
	}, request.Version >= 4)[0]
}

// txnOffsetCommitCode returns a code that the client knows to retry, where it should.
func txnOffsetCommitCode(err error, version int16) int16 {
	code := protocol.ErrorCode(err)
	if code == kerr.NetworkException.Code || code == kerr.ConcurrentTransactions.Code && version < 5 {
		code = kerr.CoordinatorLoadInProgress.Code
	}
	if code == kerr.CoordinatorLoadInProgress.Code && version < 2 {
		return kerr.CoordinatorNotAvailable.Code
	}
	return code
}

func refuseTxnOffsetCommit(request *kmsg.TxnOffsetCommitRequest, err error) kmsg.Response {
	return txnOffsetCommitResponse(request, err)
}

func txnOffsetCommitResponse(request *kmsg.TxnOffsetCommitRequest, err error) *kmsg.TxnOffsetCommitResponse {
	response := kmsg.NewPtrTxnOffsetCommitResponse()
	for _, asked := range request.Topics {
		topic := kmsg.TxnOffsetCommitResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: protocol.ErrorCode(err)})
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}
