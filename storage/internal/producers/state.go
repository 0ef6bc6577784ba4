package producers

import (
	"maps"
	"time"

	"github.com/klamm/klamm/protocol"
)

// State is all that a log knows of its producers. The zero value knows none.
type State struct {
	ByID          Table
	Transactions  Transactions
	verifications map[int64]*verification
	// promoted says that [State.Promote] would find nothing to forget.
	promoted bool
}

// Restore starts from a snapshot, which it keeps.
func Restore(snapshot Table, highWatermark int64) State {
	s := State{ByID: snapshot, Transactions: Transactions{HighWatermark: highWatermark}}
	for _, p := range snapshot {
		if p.InTransaction() {
			s.Transactions.begin(p.TransactionStart)
		}
	}
	return s
}

// Track accounts for a producer's batch, which is in the log by now and was written
// no later than writtenMs. If it aborts a transaction, firstOffset is where that began.
func (s *State) Track(batch protocol.Batch, writtenMs int64) (firstOffset int64, aborted bool) {
	promoted := isPromoted(batch)
	s.promoted = s.promoted && promoted
	if !batch.IsControl() {
		p := s.ByID.obtain(batch.ProducerID())
		p.wrote(batch)
		p.lastWriteMs, p.Promoted = writtenMs, promoted
		if batch.IsTransactional() && !p.InTransaction() {
			p.TransactionStart = batch.BaseOffset()
			s.Transactions.begin(p.TransactionStart)
		}
		return 0, false
	}
	marker, ok, _ := batch.Marker() // what does not decode as a marker ends nothing
	if !ok {
		return 0, false
	}
	p := s.ByID.obtain(batch.ProducerID())
	if p.InTransaction() {
		s.Transactions.end(p.TransactionStart, batch.LastOffset())
		firstOffset, aborted = p.TransactionStart, !marker.Commit
		if promoted && !p.Promoted {
			delete(s.ByID, batch.ProducerID()) // which [State.Promote] had to keep
		}
	}
	p.ended(marker, batch.MaxTimestamp())
	p.lastWriteMs, p.Promoted = writtenMs, promoted
	return firstOffset, aborted
}

// Expire forgets the producers that have not written since a time, and the
// verifications that began by then. A producer with an open transaction stays, or
// nothing could ever end it.
func (s *State) Expire(since time.Time) {
	maps.DeleteFunc(s.ByID, func(_ int64, p *Producer) bool {
		return !p.InTransaction() && p.lastWriteMs <= since.UnixMilli()
	})
	maps.DeleteFunc(s.verifications, func(_ int64, v *verification) bool { return !v.begun.After(since) })
}
