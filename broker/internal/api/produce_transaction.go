package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

// unverifiedWrite is the first batch of a transaction in one partition.
type unverifiedWrite struct {
	partition *replica.Partition
	write     replica.Write
	reply     *kmsg.ProduceResponseTopicPartition
}

// checkTransactionalBatches checks what concerns a request as a whole: its
// transactional batches are one producer's, under an id that the client may use.
func (c *call) checkTransactionalBatches(request *kmsg.ProduceRequest) error {
	var first protocol.Batch
	for i := range request.Topics {
		for j := range request.Topics[i].Partitions {
			batch := protocol.Batch(request.Topics[i].Partitions[j].Records)
			switch {
			case !isTransactional(batch):
			case first != nil && producerOf(batch) != producerOf(first):
				return protocol.Errorf(kerr.InvalidProducerIDMapping, "one request holds the transactional batches of more than one producer")
			case first != nil:
			case request.TransactionID == nil:
				return protocol.Errorf(kerr.TransactionalIDAuthorizationFailed, "a transactional batch needs a transactional id")
			default:
				if err := c.checkTransaction(kmsg.ACLOperationWrite, *request.TransactionID); err != nil {
					return err
				}
				first = batch
			}
		}
	}
	return nil
}

// settleOpenTransactions keeps a request's batches from joining a transaction that
// their coordinator has lost track of. Its error is for the partitions still in doubt.
// The others must go on to take their guards, or a later batch could overtake theirs.
func (c *call) settleOpenTransactions(request *kmsg.ProduceRequest) error {
	if request.TransactionID == nil {
		return nil
	}
	for i := range request.Topics {
		asked := &request.Topics[i]
		topic := c.image.Topic(asked.Topic)
		if request.Version >= 13 {
			topic = c.image.TopicByID(asked.TopicID)
		}
		for j := 0; topic != nil && j < len(asked.Partitions); j++ {
			batch := protocol.Batch(asked.Partitions[j].Records)
			partition, err := c.Replicas.Lookup(topic.ID, asked.Partitions[j].Partition)
			if err != nil || !isTransactional(batch) || !c.Reconciler.Doubts(partition, batch.ProducerID(), batch.ProducerEpoch()) {
				continue
			}
			c.CatchUp()
			c.Flush()
			if err := c.Reconciler.Settle(c, partition, batch.ProducerID()); err != nil {
				return forProducer(err, false)
			}
		}
	}
	return nil
}

// isTransactional takes bytes that are yet to be checked.
func isTransactional(batch protocol.Batch) bool {
	return len(batch) >= protocol.BatchHeaderSize && batch.Magic() == latestMagic && batch.IsTransactional()
}

func producerOf(batch protocol.Batch) txn.Producer {
	return txn.Producer{ID: batch.ProducerID(), Epoch: batch.ProducerEpoch()}
}

// produceVerified appends the batches whose partitions are in the transaction.
// Each write's guard has the log refuse it if the transaction ends meanwhile.
func (c *call) produceVerified(p *production, transactionalID string) {
	first := p.unverified[0].write
	members := txn.Partitions{TransactionalID: transactionalID, Producer: producerOf(first.Batch), V2: first.TransactionV2}
	for _, unverified := range p.unverified {
		members.Partitions = append(members.Partitions, unverified.partition.ID().TopicPartition)
	}
	c.Flush()
	for i, err := range c.confirmMembership(members, p.response.Version >= 11) {
		unverified := p.unverified[i]
		if err == nil {
			written, err := unverified.partition.Append(unverified.write)
			p.record(unverified.partition, written, err, unverified.reply)
			continue
		}
		if err = forProducer(err, members.V2); isExplained(err) {
			unverified.reply.ErrorMessage = protocol.ErrorMessage(err)
		}
		p.fail(unverified.reply, err)
	}
}

// forProducer turns a coordinator's passing trouble into an error that every
// producer retries. Many take a coordinator's own codes for fatal in a Produce.
func forProducer(err error, transactionV2 bool) error {
	switch protocol.ErrorCode(err) {
	case kerr.ConcurrentTransactions.Code:
		if transactionV2 {
			return err
		}
	case kerr.NetworkException.Code, kerr.CoordinatorLoadInProgress.Code, kerr.CoordinatorNotAvailable.Code, kerr.NotCoordinator.Code:
	default:
		return err
	}
	return protocol.Errorf(kerr.NotEnoughReplicas, "the transaction's coordinator cannot confirm the partition yet: %s", err.Error())
}

func isExplained(err error) bool {
	code := protocol.ErrorCode(err)
	return code == kerr.NotEnoughReplicas.Code || code == kerr.InvalidTxnState.Code
}
