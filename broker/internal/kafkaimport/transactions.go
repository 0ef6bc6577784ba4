package kafkaimport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// enlisted is a producer's transaction in one partition.
type enlisted struct {
	producerID int64
	partition  protocol.TopicPartition
}

// endHangingTransactions aborts the open transactions that no coordinator knows
// of, since they would hold back read_committed consumers for ever. Klamm's
// coordinator ends the rest, from Kafka's own records.
func (j *job) endHangingTransactions(ctx context.Context, logs map[*partition]*storage.Log) error {
	coordinated, err := j.readTransactions(ctx)
	if err != nil {
		return err
	}
	for _, p := range j.partitions {
		log := logs[p]
		if log == nil {
			continue
		}
		for _, producer := range log.Producers() {
			j.noteProducerID(producer.ID)
			if producer.TransactionStartOffset < 0 || coordinated[enlisted{producer.ID, p.TopicPartition}] {
				continue
			}
			abort := protocol.Marker{ProducerID: producer.ID, ProducerEpoch: producer.Epoch, CoordinatorEpoch: max(producer.CoordinatorEpoch, 0)}
			// The marker gets an epoch that Kafka has not written in.
			p.leaderEpoch++
			appended, err := log.Append(storage.Append{Batch: abort.Batch(time.Now().UnixMilli()), LeaderEpoch: p.leaderEpoch, FromCoordinator: true})
			if err != nil {
				return err
			}
			log.SetHighWatermark(appended.EndOffset)
			j.warn("aborted the transaction of producer %d from offset %d of %s, which Kafka's coordinator had lost track of",
				producer.ID, producer.TransactionStartOffset, p)
		}
	}
	return nil
}

// readTransactions returns the transactions that the coordinator is yet to end.
func (j *job) readTransactions(ctx context.Context) (map[enlisted]bool, error) {
	unfinished := map[string][]enlisted{}
	apply := func(record *protocol.Record) error {
		if delete(unfinished, string(record.Key)); record.Value == nil {
			return nil
		}
		value := kmsg.NewTxnMetadataValue()
		if err := value.ReadFrom(record.Value); err != nil {
			return fmt.Errorf("the state of a transaction: %w", err)
		}
		j.noteProducerID(max(value.ProducerID, value.NextProducerID))
		switch value.State {
		case kmsg.TransactionStateOngoing, kmsg.TransactionStatePrepareCommit, kmsg.TransactionStatePrepareAbort:
			unfinished[string(record.Key)] = enlistedBy(&value)
		}
		return nil
	}
	for _, p := range j.partitions {
		if p.Topic != protocol.TransactionStateTopic || p.isBlank() {
			continue
		}
		// The copy is what the coordinator will read, and has lost any torn write.
		segments, err := listNumbered(j.dirOfCopy(p), ".log")
		for _, segment := range segments {
			err = errors.Join(err, readFile(ctx, segment, func(batch protocol.Batch) error { return eachRecord(batch, apply) }))
		}
		if err != nil {
			return nil, err
		}
	}
	coordinated := map[enlisted]bool{}
	for _, transaction := range unfinished {
		for _, part := range transaction {
			coordinated[part] = true
		}
	}
	return coordinated, nil
}

func enlistedBy(value *kmsg.TxnMetadataValue) (parts []enlisted) {
	for _, t := range value.Topics {
		for _, index := range t.Partitions {
			parts = append(parts, enlisted{value.ProducerID, protocol.TopicPartition{Topic: t.Topic, Partition: index}})
		}
	}
	return parts
}

// noteProducerID keeps an id from being given out again, even if the metadata
// has lost the record of it. Any client can make up an id, so one that leaves
// no room above it is not believed.
func (j *job) noteProducerID(id int64) {
	const implausible = 1 << 62
	if id < implausible {
		j.kafka.nextProducerID = max(j.kafka.nextProducerID, id+1)
	}
}
