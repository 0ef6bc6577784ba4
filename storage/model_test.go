package storage

import (
	"fmt"
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

// history is the simple model of a log: every batch that was ever appended and
// not truncated. Each question is answered by reading it from the beginning.
type history []protocol.Batch

func (h history) upTo(endOffset int64) history {
	return slices.DeleteFunc(slices.Clone(h), func(b protocol.Batch) bool { return b.LastOffset() >= endOffset })
}

func (h history) from(offset int64) history {
	return slices.DeleteFunc(slices.Clone(h), func(b protocol.Batch) bool { return b.LastOffset() < offset })
}

// fate returns the offset of the marker that ends the transaction of batch i.
func (h history) fate(i int) (markerOffset int64, commit bool) {
	for _, later := range h[i:] {
		if ending, ok, _ := later.Marker(); ok && ending.ProducerID == h[i].ProducerID() {
			return later.BaseOffset(), ending.Commit
		}
	}
	return math.MaxInt64, false
}

func (h history) lastStable(start, highWatermark int64) int64 {
	for i, batch := range h {
		if !batch.IsTransactional() || batch.IsControl() {
			continue
		}
		if markerOffset, _ := h.fate(i); markerOffset >= highWatermark {
			return max(start, min(batch.BaseOffset(), highWatermark))
		}
	}
	return highWatermark
}

func (h history) committed(t require.TestingT, at Offsets) (entries []entry) {
	for i, batch := range h.upTo(at.LastStable) {
		if batch.IsTransactional() {
			if _, commit := h.fate(i); !commit || batch.IsControl() {
				continue
			}
		}
		entries = append(entries, entriesOf(t, batch)...)
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.offset < at.Start })
}

// sequence returns the next sequence number of a producer.
func (h history) sequence(id int64) int32 {
	for _, batch := range slices.Backward(h) {
		if batch.ProducerID() == id && !batch.IsControl() {
			return batch.LastSequence() + 1
		}
	}
	return 0
}

// next makes up a batch that the log must accept. pick returns a number below n.
func (h history) next(pick func(n int) int) protocol.Batch {
	pairs := make([]string, 1+pick(3))
	for i := range pairs {
		if pairs[i] = fmt.Sprint("k", pick(6)); pick(6) > 0 {
			pairs[i] += fmt.Sprint("=", len(h))
		}
	}
	timestamp := nowMs() - int64(pick(50))
	switch id := int64(pick(5)); {
	case id < 2:
		return records(nil, timestamp, pairs...)
	case id > 2 && pick(2) == 0:
		return marker(id, 0, pick(2) == 0)
	default:
		return records(&protocol.Producer{ID: id, BaseSequence: h.sequence(id), Transactional: id > 2}, timestamp, pairs...)
	}
}

// check holds a log against the model.
func (h history) check(f *fixture) {
	at := f.Offsets()
	require.Equal(f.t, h.lastStable(at.Start, at.HighWatermark), at.LastStable, "last stable offset")
	for _, p := range f.Producers() {
		require.Equal(f.t, h.sequence(p.ID), p.LastSequence+1, "next sequence of producer %d", p.ID)
	}
	if f.topic.Compact {
		checkCompacted(f.t, h.committed(f.t, at), f.consume())
		return
	}
	require.Equal(f.t, fmt.Sprint(h.from(at.Start)), fmt.Sprint(history(f.batches())), "batches")
	require.Equal(f.t, fmt.Sprint(h.committed(f.t, at)), fmt.Sprint(f.consume()), "committed records")
	for _, batch := range h.from(at.Start) {
		require.Equal(f.t, batch.LeaderEpoch(), f.EpochAt(batch.LastOffset()), "epoch at %d", batch.LastOffset())
		if id := batch.ProducerID(); id >= 0 {
			require.True(f.t, slices.ContainsFunc(f.Producers(), func(p ProducerState) bool { return p.ID == id }), "producer %d", id)
		}
	}
}

func (h history) String() (text string) {
	for _, batch := range h {
		text += fmt.Sprintf("%d-%d:%08x ", batch.BaseOffset(), batch.LastOffset(), batch.CRC())
	}
	return text
}

// checkCompacted demands that compaction invented nothing, and changed the value
// of no key for a consumer that reads it all.
func checkCompacted(t require.TestingT, written, read []entry) {
	byOffset := map[int64]string{}
	for _, e := range written {
		byOffset[e.offset] = e.pair
	}
	for i, e := range read {
		require.Equal(t, byOffset[e.offset], e.pair, "record at %d", e.offset)
		require.True(t, i == 0 || read[i-1].offset < e.offset, "order at %d", e.offset)
	}
	require.Equal(t, table(written), table(read))
}

func table(entries []entry) map[string]entry {
	latest := map[string]entry{}
	for _, e := range entries {
		if key := e.pair[:2]; key == e.pair {
			delete(latest, key)
		} else {
			latest[key] = e
		}
	}
	return latest
}
