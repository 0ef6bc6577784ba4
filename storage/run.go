package storage

import (
	"sync"
)

// A run is batches that are written with one system call, which costs far more
// than copying them together. The log learns of a batch only once it is written,
// so all but the first must be such that no check could refuse them.
const maxRunBytes = 128 << 10

var runBuffers = sync.Pool{New: func() any { return new([maxRunBytes]byte) }}

// runLength places the batches of the run that begins with the first, which has
// passed its checks, and counts them.
func (l *Log) runLength(attempts []Attempt) (length int) {
	last := attempts[0].Batch
	last.Place(l.end(), attempts[0].LeaderEpoch)
	size := len(last)
	for length = 1; length < len(attempts); length++ {
		next := &attempts[length]
		if size += len(next.Batch); size > maxRunBytes || l.checkBatch(next.Batch) != nil || !l.follows(&attempts[length-1].Append, &next.Append) {
			break
		}
		if next.Batch.Place(last.LastOffset()+1, next.LeaderEpoch); l.checkOffsets(next.Batch, last.LastOffset()+1) != nil {
			break
		}
		last = next.Batch
	}
	return length
}

// follows reports whether a log that takes one write is sure to take the next.
func (l *Log) follows(one, next *Append) bool {
	a, b := one.Batch, next.Batch
	if b.ProducerID() < 0 {
		return true
	}
	if !b.IsTransactional() && l.state.Producers.IsVerifying(b.ProducerID()) {
		return false // that verification outlasts the one, and bounds the next one's sequence
	}
	return !one.FromCoordinator && !next.FromCoordinator && !a.IsControl() && !b.IsControl() &&
		a.ProducerID() == b.ProducerID() && a.ProducerEpoch() == b.ProducerEpoch() && a.IsTransactional() == b.IsTransactional() &&
		int64(a.LastSequence())+1 == int64(b.BaseSequence())
}

// appendRun writes a run that has been placed, and sets the outcomes.
func (l *Log) appendRun(run []Attempt) {
	batches := run[0].Batch
	if len(run) > 1 {
		buffer := runBuffers.Get().(*[maxRunBytes]byte)
		defer runBuffers.Put(buffer)
		batches = buffer[:0]
		for i := range run {
			batches = append(batches, run[i].Batch...)
		}
	}
	err := l.checkOffsets(run[0].Batch, l.end())
	written := err == nil
	if written {
		// A disk that fills at a roll leaves the batches before it in the log.
		err = l.ioError(l.write(batches, asLeader))
		written = l.usable() == nil
	}
	for i := range run {
		attempt := &run[i]
		if batch := attempt.Batch; err == nil || written && batch.LastOffset() < l.end() {
			attempt.Appended = l.appended(batch.BaseOffset(), batch.LastOffset()+1, batch.MaxTimestamp())
		} else {
			attempt.Err = err
		}
	}
}
