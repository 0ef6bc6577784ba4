package storage

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// producerBytes is about what a log holds for one producer with all its remembered batches.
const producerBytes = 320

// countProducers brings the store's sum up to date with what this log holds. It needs mu.
func (l *logCore) countProducers(count int) {
	if count != l.countedProducers {
		l.store.producers.Add(int64(count - l.countedProducers))
		l.countedProducers = count
	}
}

// checkRoomFor refuses a producer that is new to the log while the store remembers
// too many. Forgetting another instead could let a retry of that one be stored twice.
func (l *logCore) checkRoomFor(producerID int64) error {
	limit := l.store.options.Load().ProducerBytes
	if limit == 0 || l.store.producers.Load() < limit/producerBytes || l.state.Producers.ByID[producerID] != nil {
		return nil
	}
	return protocol.Errorf(kerr.PolicyViolation, "this broker's partitions may hold %d bytes about their producers; "+
		"reuse producers, lower producer.id.expiration.ms or raise klamm.max.producer.bytes", limit)
}
