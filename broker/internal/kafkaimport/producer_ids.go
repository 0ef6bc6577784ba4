package kafkaimport

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// noteTransactionalProducers notes the producer ids in Kafka's transaction log.
// Open transactions are left to the broker, which reconciles them when it starts.
func (j *job) noteTransactionalProducers(ctx context.Context) error {
	note := func(record *protocol.Record) error {
		if record.Value == nil {
			return nil
		}
		value := kmsg.NewTxnMetadataValue()
		if err := value.ReadFrom(record.Value); err != nil {
			return fmt.Errorf("the state of a transaction: %w", err)
		}
		j.producerIDs.Note(max(value.ProducerID, value.NextProducerID))
		return nil
	}
	for _, p := range j.partitions {
		if p.Topic != protocol.TransactionStateTopic || p.isBlank() {
			continue
		}
		// The copy is what the coordinator will read, and has lost any torn write.
		segments, err := listNumbered(j.dirOfCopy(p), ".log")
		for _, segment := range segments {
			err = errors.Join(err, readFile(ctx, segment, func(batch protocol.Batch) error { return eachRecord(batch, note) }))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
