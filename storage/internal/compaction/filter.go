package compaction

import (
	"math"

	"github.com/klamm/klamm/protocol"
)

// filter returns what is left of a batch, or nil.
func (r *Round) filter(batch protocol.Batch, aborted bool) (protocol.Batch, error) {
	if batch.BaseOffset() >= r.endOffset {
		return batch, nil
	}
	if err := r.keys.seek(batch); err != nil {
		return nil, err
	}
	horizon, stamped := batch.DeleteHorizon()
	lapsed := stamped && horizon <= r.nowMs
	// stamp starts the clock on a tombstone or a marker that has done its work.
	stamp := false
	keep := func(record *protocol.Record) bool {
		switch {
		case record.Offset >= r.endOffset:
			return true
		case record.Key == nil || r.keys.superseded(record.Key, record.Offset):
			return false
		case record.Value == nil:
			stamp = batch.LastOffset() < r.endOffset
			return !lapsed
		}
		return true
	}
	switch {
	case batch.IsControl():
		_, isMarker, err := batch.Marker()
		if err != nil {
			return nil, unreadable(batch, err)
		}
		// Whoever can still read any of a transaction must be able to learn its fate.
		if stamp = isMarker && !r.undecided[batch.ProducerID()]; isMarker {
			delete(r.undecided, batch.ProducerID())
		}
		keep = func(*protocol.Record) bool { return !stamp || !lapsed }
	case aborted:
		keep = func(*protocol.Record) bool { return false }
		fallthrough
	case batch.IsTransactional():
		r.undecided[batch.ProducerID()] = true
	}

	kept, err := batch.Retain(keep, -1)
	if err == nil && stamp && !stamped && kept.RecordCount() > 0 {
		horizon = r.nowMs + min(r.plan.DeleteRetentionMs, math.MaxInt64-r.nowMs)
		kept, err = kept.Retain(func(*protocol.Record) bool { return true }, horizon)
	}
	if err != nil || kept.RecordCount() == 0 && !r.mustStay(batch) {
		return nil, unreadable(batch, err)
	}
	return kept, nil
}

// mustStay reports whether a batch is needed even with no records: the last of
// the round lets a consumer reach the end, and a producer's last carries its
// sequence and epoch to a new replica.
func (r *Round) mustStay(batch protocol.Batch) bool {
	last, known := r.lastWrites[batch.ProducerID()]
	switch {
	case batch.BaseOffset() == r.lastBatch:
		return true
	case known && last.lastOffset >= 0:
		return batch.LastOffset() == last.lastOffset
	}
	return known && batch.IsControl() && batch.ProducerEpoch() == last.epoch
}
