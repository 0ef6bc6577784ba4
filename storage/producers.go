package storage

import (
	"cmp"
	"slices"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/producers"
)

// Guard shows that no marker for a producer has landed since it was taken.
// The zero value shows nothing.
//
// Without it, a write that the coordinator approved could land after the abort
// marker, and open a transaction that nobody will ever end.
type Guard uint64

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
	number, err := l.state.Producers.BeginVerification(&producers.Write{Batch: batch, Partition: l.id.TopicPartition, TransactionV2: transactionV2})
	return Guard(number), number != 0, err
}

// ProducerState is what a log remembers of one producer. LastSequence,
// CoordinatorEpoch and TransactionStartOffset are -1 where there is none.
type ProducerState struct {
	ID                                    int64
	Epoch                                 int16
	LastSequence, CoordinatorEpoch        int32
	LastTimestamp, TransactionStartOffset int64
}

// ownProducers leaves out those of a mirror's source, whose ids mean others in this cluster.
func (l *Log) ownProducers() producers.Table {
	if l.config.Mirrored {
		return nil
	}
	return l.state.Producers.ByID
}

// Producers returns the producers that the log remembers, in order of id.
func (l *Log) Producers() []ProducerState {
	l.mu.Lock()
	states := make([]ProducerState, 0, len(l.state.Producers.ByID))
	for id, p := range l.ownProducers() {
		states = append(states, ProducerState{
			ID: id, Epoch: p.Epoch, LastSequence: p.LastSequence(), CoordinatorEpoch: p.CoordinatorEpoch,
			LastTimestamp: p.LastTimestamp, TransactionStartOffset: p.TransactionStart,
		})
	}
	l.mu.Unlock()
	slices.SortFunc(states, func(a, b ProducerState) int { return cmp.Compare(a.ID, b.ID) })
	return states
}

// OpenTransaction is one that a log has records of, and no marker.
type OpenTransaction struct {
	ProducerID    int64
	ProducerEpoch int16
	// CoordinatorEpoch is that of the producer's last marker, or -1.
	CoordinatorEpoch int32
	FirstOffset      int64
	// Inherited says that it began before the latest leader epoch did.
	Inherited bool
	// Synced says that some of its records are known to be on disk.
	Synced bool
}

// OpenTransaction returns a producer's open transaction, if it has one.
func (l *Log) OpenTransaction(producerID int64) (OpenTransaction, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.ownProducers()[producerID]
	if p == nil || !p.InTransaction() {
		return OpenTransaction{}, false
	}
	return l.openTransaction(producerID, p), true
}

// OpenTransactions returns them all, in no order.
func (l *Log) OpenTransactions() (open []OpenTransaction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.state.Producers.Transactions.AnyOpen() {
		return nil
	}
	for id, p := range l.ownProducers() {
		if p.InTransaction() {
			open = append(open, l.openTransaction(id, p))
		}
	}
	return open
}

func (l *Log) openTransaction(id int64, p *producers.Producer) OpenTransaction {
	return OpenTransaction{
		ProducerID: id, ProducerEpoch: p.Epoch, CoordinatorEpoch: p.CoordinatorEpoch, FirstOffset: p.TransactionStart,
		Inherited: l.state.Epochs.StartedBy(p.TransactionStart) < len(l.state.Epochs),
		Synced:    p.TransactionStart < l.syncs.durableOffset(),
	}
}
