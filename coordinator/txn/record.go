package txn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/protocol"
)

// latestValueVersion adds the tagged fields that KIP-890 needs.
const latestValueVersion = 1

// unlistedTag is Klamm's own tagged field, which is empty. It is far above any of Kafka's.
const unlistedTag = 32000

// snapshot is the value of a record: the whole state of one transactional id.
type snapshot struct {
	Producer
	// previousID is the producer id before the last change, and nextID the one
	// that takes over when a transaction that used up the epochs completes.
	previousID, nextID int64
	timeoutMs          int32
	status             kmsg.TransactionState
	// partitions is sorted, and never modified in place.
	partitions           []protocol.TopicPartition
	startedMs, updatedMs int64
	// clientVersion is the transaction.version of the flow that the producer follows.
	clientVersion int16
	// unlisted, in a PrepareCommit, says that the log may have lost some of the partitions.
	unlisted bool
}

func (s *snapshot) preparing() bool {
	return s.status == kmsg.TransactionStatePrepareCommit || s.status == kmsg.TransactionStatePrepareAbort
}

func (s *snapshot) complete() bool {
	return s.status == kmsg.TransactionStateCompleteCommit || s.status == kmsg.TransactionStateCompleteAbort
}

func (s *snapshot) includes(partition protocol.TopicPartition) bool {
	_, found := slices.BinarySearchFunc(s.partitions, partition, comparePartitions)
	return found
}

func comparePartitions(a, b protocol.TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

func sortedSet(partitions []protocol.TopicPartition) []protocol.TopicPartition {
	slices.SortFunc(partitions, comparePartitions)
	return slices.Compact(partitions)
}

func (s *snapshot) topics() []kmsg.TxnMetadataValueTopic {
	topics := []kmsg.TxnMetadataValueTopic{}
	for _, partition := range s.partitions {
		if len(topics) == 0 || topics[len(topics)-1].Topic != partition.Topic {
			topics = append(topics, kmsg.TxnMetadataValueTopic{Topic: partition.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, partition.Partition)
	}
	return topics
}

func encodeKey(id string) []byte {
	return (&kmsg.TxnMetadataKey{TransactionalID: id}).AppendTo(nil)
}

// decodeKey reports false for a type of record from a later release, which is skipped.
func decodeKey(raw []byte) (id string, known bool, err error) {
	if record.Version(raw) > 0 {
		return "", false, nil
	}
	var key kmsg.TxnMetadataKey
	if err := key.ReadFrom(raw); err != nil {
		return "", false, fmt.Errorf("reading the key of a transaction record: %w", err)
	}
	return key.TransactionalID, true, nil
}

func (s *snapshot) encode(transactionVersion int16) []byte {
	value := kmsg.NewTxnMetadataValue()
	value.Version = min(transactionVersion, latestValueVersion)
	value.ProducerID, value.ProducerEpoch = s.ID, s.Epoch
	value.PreviousProducerID, value.NextProducerID = s.previousID, s.nextID
	value.TimeoutMillis, value.State, value.ClientTransactionVersion = s.timeoutMs, s.status, s.clientVersion
	value.StartTimestamp, value.LastUpdateTimestamp = s.startedMs, s.updatedMs
	if s.status != kmsg.TransactionStateEmpty {
		value.Topics = s.topics()
	}
	if s.unlisted {
		value.UnknownTags.Set(unlistedTag, nil)
	}
	return value.AppendTo(nil)
}

// decodeSnapshot reports false for a version from a later release, which is skipped.
func decodeSnapshot(raw []byte) (s snapshot, known bool, err error) {
	if record.Version(raw) > latestValueVersion {
		return s, false, nil
	}
	value := kmsg.NewTxnMetadataValue()
	if err := value.ReadFrom(raw); err != nil {
		return s, false, fmt.Errorf("reading a transaction record: %w", err)
	}
	if value.State < kmsg.TransactionStateEmpty || value.State > kmsg.TransactionStateCompleteAbort {
		return s, false, fmt.Errorf("a transaction record has state %d, which is never written", value.State)
	}
	s = snapshot{
		Producer:   Producer{ID: value.ProducerID, Epoch: value.ProducerEpoch},
		previousID: value.PreviousProducerID, nextID: value.NextProducerID,
		timeoutMs: value.TimeoutMillis, status: value.State, clientVersion: value.ClientTransactionVersion,
		startedMs: value.StartTimestamp, updatedMs: value.LastUpdateTimestamp,
	}
	value.UnknownTags.Each(func(tag uint32, _ []byte) { s.unlisted = s.unlisted || tag == unlistedTag })
	if s.status == kmsg.TransactionStateEmpty {
		return s, true, nil
	}
	for _, topic := range value.Topics {
		for _, index := range topic.Partitions {
			s.partitions = append(s.partitions, protocol.TopicPartition{Topic: topic.Topic, Partition: index})
		}
	}
	s.partitions = sortedSet(s.partitions)
	return s, true, nil
}
