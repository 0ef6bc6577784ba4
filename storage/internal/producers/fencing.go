package producers

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// verification is a transaction that is about to begin in this log.
type verification struct {
	guard         uint64
	begun         time.Time
	transactionV2 bool
	// These are of the earliest batch that waits for the coordinator. It must land
	// first, even if the answer for a later one comes back sooner.
	epoch    int16
	sequence int32
}

// lastGuard numbers the verifications of every log, so that no guard fits two.
var lastGuard atomic.Uint64

// Write is a producer's batch that a leader is asked to append.
type Write struct {
	Batch protocol.Batch
	// Partition is for the text of an error.
	Partition protocol.TopicPartition
	// FromCoordinator marks a batch that carries no sequence numbers.
	FromCoordinator bool
	// TransactionV2 applies KIP-890's stricter rule to a marker's epoch.
	TransactionV2 bool
	// Guard is what [State.BeginVerification] returned, or 0.
	Guard uint64
}

// BeginVerification returns the guard to append a transactional batch with, once its
// coordinator has confirmed the transaction. It is 0 if the transaction is open already.
func (s *State) BeginVerification(write *Write) (guard uint64, err error) {
	batch := write.Batch
	id, epoch, sequence := batch.ProducerID(), batch.ProducerEpoch(), batch.BaseSequence()
	p := s.ByID[id]
	if err := checkEpoch(p, write); err != nil || continuesTransaction(p, batch) {
		return 0, err
	}
	v := s.verifications[id]
	if v == nil {
		if s.verifications == nil {
			s.verifications = map[int64]*verification{}
		}
		v = &verification{guard: lastGuard.Add(1), begun: time.Now(), transactionV2: write.TransactionV2, epoch: epoch, sequence: sequence}
		s.verifications[id] = v
	}
	if epoch > v.epoch || epoch == v.epoch && sequence < v.sequence {
		v.epoch, v.sequence = epoch, sequence
	}
	return v.guard, nil
}

// IsVerifying reports whether a producer has a batch that waits for its coordinator.
func (s *State) IsVerifying(producerID int64) bool { return s.verifications[producerID] != nil }

// SettleVerification spends a producer's guard once its transaction has begun or
// ended. Under KIP-890 a marker bears the epoch of the next transaction, so it
// spares a guard that was taken for that one.
func (s *State) SettleVerification(batch protocol.Batch) {
	v := s.verifications[batch.ProducerID()]
	if v == nil || batch.IsControl() && v.transactionV2 && v.epoch == batch.ProducerEpoch() {
		return
	}
	delete(s.verifications, batch.ProducerID())
}

func continuesTransaction(p *Producer, batch protocol.Batch) bool {
	return p != nil && p.InTransaction() && p.Epoch == batch.ProducerEpoch()
}

// FindRetry returns the batch that a client's write repeats, if any.
func (s *State) FindRetry(write *Write) (BatchMetadata, bool) {
	batch := write.Batch
	if p := s.ByID[batch.ProducerID()]; p != nil && p.Epoch == batch.ProducerEpoch() && !write.FromCoordinator {
		for _, written := range p.Batches {
			if written.LastSequence == batch.LastSequence() && written.FirstSequence() == batch.BaseSequence() {
				return written, true
			}
		}
	}
	return BatchMetadata{}, false
}

// Check decides whether a leader may append a producer's batch.
func (s *State) Check(write *Write) error {
	batch := write.Batch
	id := batch.ProducerID()
	p := s.ByID[id]
	if err := checkEpoch(p, write); err != nil {
		return err
	}
	if batch.IsControl() {
		return checkMarker(p, write)
	}
	v := s.verifications[id]
	if batch.IsTransactional() && !continuesTransaction(p, batch) && (v == nil || v.guard != write.Guard) {
		return protocol.Errorf(kerr.InvalidTxnState, "producer %d has no open transaction in %s", id, write.Partition)
	}
	if !write.FromCoordinator {
		if expected, ok := expectedSequence(p, v, batch); !ok {
			return protocol.Errorf(kerr.OutOfOrderSequenceNumber, "producer %d sent sequence %d in epoch %d to %s, which expects %d",
				id, batch.BaseSequence(), batch.ProducerEpoch(), write.Partition, expected)
		}
	}
	if p != nil && p.InTransaction() && !batch.IsTransactional() {
		return protocol.Errorf(kerr.InvalidTxnState, "producer %d wrote outside its open transaction in %s", id, write.Partition)
	}
	return nil
}

func checkEpoch(p *Producer, write *Write) error {
	if batch := write.Batch; p != nil && batch.ProducerEpoch() < p.Epoch {
		return protocol.Errorf(kerr.InvalidProducerEpoch, "producer %d has epoch %d, but %s has seen epoch %d",
			batch.ProducerID(), batch.ProducerEpoch(), write.Partition, p.Epoch)
	}
	return nil
}

// expectedSequence reports whether a batch is in sequence, and if not what would be.
func expectedSequence(p *Producer, v *verification, batch protocol.Batch) (expected int32, ok bool) {
	sequence := batch.BaseSequence()
	switch {
	case v != nil && v.transactionV2 && sequence != 0 && (p == nil || len(p.Batches) == 0):
		return 0, false // every transaction has an epoch of its own
	case v != nil && sequence > v.sequence:
		return v.sequence, false
	case p == nil || p.Epoch < 0:
		return sequence, true // the producer may have expired here
	case p.Epoch == batch.ProducerEpoch():
		expected = (p.LastSequence() + 1) & math.MaxInt32
	}
	return expected, sequence == expected
}

func checkMarker(p *Producer, write *Write) error {
	marker, ok, err := write.Batch.Marker()
	if !ok || p == nil {
		return err
	}
	// Under KIP-890 a marker raises the epoch, so one in the epoch of an open
	// transaction is a late copy from the transaction before.
	if write.TransactionV2 && marker.ProducerEpoch == p.Epoch && p.InTransaction() && p.Epoch != math.MaxInt16 {
		return protocol.Errorf(kerr.InvalidProducerEpoch, "a marker for producer %d has epoch %d, which its open transaction in %s has too",
			marker.ProducerID, marker.ProducerEpoch, write.Partition)
	}
	if marker.CoordinatorEpoch < p.CoordinatorEpoch {
		return protocol.Errorf(kerr.TransactionCoordinatorFenced, "a marker for producer %d has coordinator epoch %d, but %s has seen %d",
			marker.ProducerID, marker.CoordinatorEpoch, write.Partition, p.CoordinatorEpoch)
	}
	return nil
}
