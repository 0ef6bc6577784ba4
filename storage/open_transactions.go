package storage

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
	p := l.producers[producerID]
	if p == nil || !p.inTransaction() {
		return OpenTransaction{}, false
	}
	return l.openTransaction(producerID, p), true
}

// OpenTransactions returns them all, in no order.
func (l *Log) OpenTransactions() (open []OpenTransaction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.transactions.open) == 0 {
		return nil
	}
	for id, p := range l.producers {
		if p.inTransaction() {
			open = append(open, l.openTransaction(id, p))
		}
	}
	return open
}

func (l *Log) openTransaction(id int64, p *producer) OpenTransaction {
	return OpenTransaction{
		ProducerID: id, ProducerEpoch: p.epoch, CoordinatorEpoch: p.coordinatorEpoch, FirstOffset: p.transactionStart,
		Inherited: l.epochs.startedBy(p.transactionStart) < len(l.epochs),
		Synced:    p.transactionStart < l.durableOffset(),
	}
}
