package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// A partition takes a transaction's first write only on its coordinator's word.
// Otherwise the write could belong to no transaction that will ever be ended,
// and would hold back read_committed consumers for good.

const (
	// brokerAddPartitionsVersion is the AddPartitionsToTxn that brokers send one another.
	brokerAddPartitionsVersion = 5
	membershipTimeout          = 15 * time.Second
)

// confirmMembership returns, for each partition, nil if it is in the producer's
// transaction. A KIP-890 producer leaves it to this call to add them.
// knowsAbortable says that the client understands TRANSACTION_ABORTABLE.
func (c *call) confirmMembership(members txn.Partitions, knowsAbortable bool) []error {
	if !members.V2 && !setting.TransactionPartitionVerificationEnable.Get(c.Settings()) {
		return make([]error, len(members.Partitions))
	}
	var outcomes []error
	switch leader := c.transactionCoordinator(members.TransactionalID); leader {
	case metadata.NoLeader:
		outcomes = sameOutcome(members, kerr.CoordinatorNotAvailable)
	case c.NodeID:
		outcomes = c.enlist(members, !members.V2)
	default:
		outcomes = c.enlistAt(leader, members)
	}
	for i, outcome := range outcomes {
		switch code := protocol.ErrorCode(outcome); {
		case code == kerr.ProducerFenced.Code:
			outcomes[i] = protocol.Errorf(kerr.InvalidProducerEpoch, "%s", outcome.Error())
		case code == kerr.TransactionAbortable.Code && !knowsAbortable, code == kerr.ClusterAuthorizationFailed.Code:
			outcomes[i] = protocol.Errorf(kerr.InvalidTxnState, "%s is not known to be in the transaction of %q", members.Partitions[i], members.TransactionalID)
		}
	}
	return outcomes
}

func (c *call) transactionCoordinator(id string) int32 {
	topic := c.Metadata.Image().Topic(protocol.TransactionStateTopic)
	if topic == nil {
		return metadata.NoLeader
	}
	return topic.Partitions[coordinator.PartitionFor(id, int32(len(topic.Partitions)))].Leader
}

// enlist has this broker's coordinator add partitions to a transaction, or only
// check that they are in it.
func (c *call) enlist(members txn.Partitions, verifyOnly bool) []error {
	if !verifyOnly {
		return sameOutcome(members, c.Coordinator.AddToTransaction(c, members))
	}
	included, err := c.Coordinator.VerifyInTransaction(c, members)
	outcomes := sameOutcome(members, err)
	for i := range included {
		if !included[i] {
			outcomes[i] = protocol.Errorf(kerr.TransactionAbortable, "%s was not added to the transaction of %q", members.Partitions[i], members.TransactionalID)
		}
	}
	return outcomes
}

// enlistAt is enlist on another broker.
func (c *call) enlistAt(broker int32, members txn.Partitions) []error {
	transaction := kmsg.AddPartitionsToTxnRequestTransaction{
		TransactionalID: members.TransactionalID, ProducerID: members.Producer.ID, ProducerEpoch: members.Producer.Epoch, VerifyOnly: !members.V2,
	}
	for _, name := range members.Partitions {
		if last := len(transaction.Topics) - 1; last < 0 || transaction.Topics[last].Topic != name.Topic {
			transaction.Topics = append(transaction.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic{Topic: name.Topic})
		}
		topic := &transaction.Topics[len(transaction.Topics)-1]
		topic.Partitions = append(topic.Partitions, name.Partition)
	}
	request := kmsg.NewPtrAddPartitionsToTxnRequest()
	request.Version, request.Transactions = brokerAddPartitionsVersion, []kmsg.AddPartitionsToTxnRequestTransaction{transaction}

	ctx, cancel := context.WithTimeout(c, membershipTimeout)
	defer cancel()
	answer, err := c.Peers.Request(ctx, broker, request)
	if err != nil {
		return sameOutcome(members, protocol.Errorf(kerr.NetworkException, "broker %d, the transaction's coordinator, does not answer: %s", broker, err.Error()))
	}
	response := answer.(*kmsg.AddPartitionsToTxnResponse)
	if response.ErrorCode != 0 {
		return sameOutcome(members, kerr.ErrorForCode(response.ErrorCode))
	}
	codes := make(map[protocol.TopicPartition]int16, len(members.Partitions))
	for _, result := range response.Transactions {
		for _, topic := range result.Topics {
			for _, partition := range topic.Partitions {
				codes[protocol.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}] = partition.ErrorCode
			}
		}
	}
	outcomes := sameOutcome(members, kerr.CoordinatorNotAvailable)
	for i, name := range members.Partitions {
		// A partition that was not attempted shared the request with one that the
		// coordinator has yet to hear of, and is worth another try.
		if code, answered := codes[name]; answered && code != kerr.OperationNotAttempted.Code {
			outcomes[i] = kerr.ErrorForCode(code)
		}
	}
	return outcomes
}

func sameOutcome(members txn.Partitions, err error) []error {
	outcomes := make([]error, len(members.Partitions))
	for i := range outcomes {
		outcomes[i] = err
	}
	return outcomes
}
