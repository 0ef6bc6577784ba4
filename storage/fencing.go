package storage

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// Guard shows that no marker for a producer has landed since it was taken.
// The zero value shows nothing.
//
// Without it, a write that the coordinator approved could land after the abort
// marker, and open a transaction that nobody will ever end.
type Guard uint64

// verification is a transaction that is about to begin in this log.
type verification struct {
	guard         Guard
	begun         time.Time
	transactionV2 bool
	// These are of the earliest batch that waits for the coordinator. It must land
	// first, even if the answer for a later one comes back sooner.
	epoch    int16
	sequence int32
}

// Guard reports whether a transactional batch needs its coordinator's word
// first, and if so returns the guard to append it with.
func (l *Log) Guard(batch protocol.Batch, transactionV2 bool) (guard Guard, needed bool, err error) {
	if !batch.IsTransactional() || batch.IsControl() {
		return 0, false, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.usable(); err != nil {
		return 0, false, err
	}
	id, epoch, sequence := batch.ProducerID(), batch.ProducerEpoch(), batch.BaseSequence()
	p := l.producers[id]
	if err := l.checkEpoch(p, batch); err != nil || continuesTransaction(p, batch) {
		return 0, false, err
	}
	v := l.verifications[id]
	if v == nil {
		if l.verifications == nil {
			l.verifications = map[int64]*verification{}
		}
		v = &verification{guard: Guard(l.store.guards.Add(1)), begun: time.Now(), transactionV2: transactionV2, epoch: epoch, sequence: sequence}
		l.verifications[id] = v
	}
	if epoch > v.epoch || epoch == v.epoch && sequence < v.sequence {
		v.epoch, v.sequence = epoch, sequence
	}
	return v.guard, true, nil
}

// settleVerification spends a producer's guard once its transaction has begun or
// ended. Under KIP-890 a marker bears the epoch of the next transaction, so it
// spares a guard that was taken for that one.
func (l *Log) settleVerification(batch protocol.Batch) {
	v := l.verifications[batch.ProducerID()]
	if v == nil || batch.IsControl() && v.transactionV2 && v.epoch == batch.ProducerEpoch() {
		return
	}
	delete(l.verifications, batch.ProducerID())
}

func continuesTransaction(p *producer, batch protocol.Batch) bool {
	return p != nil && p.inTransaction() && p.epoch == batch.ProducerEpoch()
}

// findRetry returns the batch that a client's write repeats, if any.
func (l *Log) findRetry(write *Append) (writtenBatch, bool) {
	batch := write.Batch
	if p := l.producers[batch.ProducerID()]; p != nil && p.epoch == batch.ProducerEpoch() && !write.FromCoordinator {
		for _, written := range p.batches {
			if written.lastSequence == batch.LastSequence() && written.firstSequence() == batch.BaseSequence() {
				return written, true
			}
		}
	}
	return writtenBatch{}, false
}

// checkProducer decides whether a leader may append a producer's batch.
func (l *Log) checkProducer(write *Append) error {
	batch := write.Batch
	id := batch.ProducerID()
	p := l.producers[id]
	if err := l.checkEpoch(p, batch); err != nil {
		return err
	}
	if batch.IsControl() {
		return l.checkMarker(p, write)
	}
	v := l.verifications[id]
	if batch.IsTransactional() && !continuesTransaction(p, batch) && (v == nil || v.guard != write.Guard) {
		return protocol.Errorf(kerr.InvalidTxnState, "producer %d has no open transaction in %s", id, l.id)
	}
	if !write.FromCoordinator {
		if expected, ok := expectedSequence(p, v, batch); !ok {
			return protocol.Errorf(kerr.OutOfOrderSequenceNumber, "producer %d sent sequence %d in epoch %d to %s, which expects %d",
				id, batch.BaseSequence(), batch.ProducerEpoch(), l.id, expected)
		}
	}
	if p != nil && p.inTransaction() && !batch.IsTransactional() {
		return protocol.Errorf(kerr.InvalidTxnState, "producer %d wrote outside its open transaction in %s", id, l.id)
	}
	return nil
}

func (l *Log) checkEpoch(p *producer, batch protocol.Batch) error {
	if p != nil && batch.ProducerEpoch() < p.epoch {
		return protocol.Errorf(kerr.InvalidProducerEpoch, "producer %d has epoch %d, but %s has seen epoch %d",
			batch.ProducerID(), batch.ProducerEpoch(), l.id, p.epoch)
	}
	return nil
}

// expectedSequence reports whether a batch is in sequence, and if not what would be.
func expectedSequence(p *producer, v *verification, batch protocol.Batch) (expected int32, ok bool) {
	sequence := batch.BaseSequence()
	switch {
	case v != nil && v.transactionV2 && sequence != 0 && (p == nil || len(p.batches) == 0):
		return 0, false // every transaction has an epoch of its own
	case v != nil && sequence > v.sequence:
		return v.sequence, false
	case p == nil || p.epoch < 0:
		return sequence, true // the producer may have expired here
	case p.epoch == batch.ProducerEpoch():
		expected = (p.lastSequence() + 1) & math.MaxInt32
	}
	return expected, sequence == expected
}

func (l *Log) checkMarker(p *producer, write *Append) error {
	marker, ok, err := write.Batch.Marker()
	if !ok || p == nil {
		return err
	}
	// Under KIP-890 a marker raises the epoch, so one in the epoch of an open
	// transaction is a late copy from the transaction before.
	if write.TransactionV2 && marker.ProducerEpoch == p.epoch && p.inTransaction() && p.epoch != math.MaxInt16 {
		return protocol.Errorf(kerr.InvalidProducerEpoch, "a marker for producer %d has epoch %d, which its open transaction in %s has too",
			marker.ProducerID, marker.ProducerEpoch, l.id)
	}
	if marker.CoordinatorEpoch < p.coordinatorEpoch {
		return protocol.Errorf(kerr.TransactionCoordinatorFenced, "a marker for producer %d has coordinator epoch %d, but %s has seen %d",
			marker.ProducerID, marker.CoordinatorEpoch, l.id, p.coordinatorEpoch)
	}
	return nil
}
