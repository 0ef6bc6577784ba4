package web

import (
	"math"
	"slices"

	"github.com/klamm/klamm/protocol"
)

const (
	// lookahead is how many of its neighbours a record's timestamp is compared with.
	lookahead = 200
	// A window has at most maxWindowRecords, and about windowBytes both as it is
	// fetched and as it is decompressed.
	maxWindowRecords = 8192
	windowBytes      = 4 << 20
	// minWindowRecords leaves even large records some neighbours.
	minWindowRecords = 4
)

// lane is a page's way through one partition, forward or backward.
type lane struct {
	partition int32
	backward  bool
	// position moves towards bound, which is the partition's end or its start.
	position, bound int64
	// rank is at most that of any record that is still to come.
	rank    int64
	scanned int
	// records is how many the next window should hold, and span how many offsets those are likely to take.
	records int
	span    int64
}

func (l *lane) remaining() int64 { return max(l.bound-l.position, l.position-l.bound) }

// rewind moves the lane back so that a record is its next.
func (l *lane) rewind(offset int64) {
	if l.position = offset; l.backward {
		l.position++
	}
}

// window is the records of a partition from one offset up to another.
type window struct {
	fetched
	from, to int64
	// entries are in the order of the lane.
	entries []entry
}

// entry is what a page needs to know of a record to give it its place.
type entry struct {
	offset, timestamp, batchOffset int64
	bytes                          int
	// rank orders the records of different partitions; see rankEntries.
	rank int64
}

// nextWindow reads and ranks a lane's next records, and moves the lane past them.
func (r *reading) nextWindow(l *lane) (*window, error) {
	fetch := r.fetchAfter
	if l.backward {
		fetch = r.fetchBefore
	}
	w, err := fetch(l)
	if err != nil {
		return nil, err
	}
	if err := w.list(l); err != nil {
		return nil, err
	}
	l.records, l.span = min(2*l.records, maxWindowRecords), w.to-w.from
	if w.bytes < windowBytes/4 {
		l.span = 2 * min(l.span, math.MaxInt64/2)
	}

	rankEntries(w.entries, l.backward, l.rank)
	if l.position = w.to; l.backward {
		l.position = w.from
	}
	// The last records have few neighbours in this window, so they are left for the next.
	if ranked := len(w.entries) - min(lookahead, len(w.entries)/2); l.remaining() > 0 && ranked < len(w.entries) {
		l.rewind(w.entries[ranked].offset)
		if w.entries = w.entries[:ranked]; l.backward {
			w.from = l.position
		} else {
			w.to = l.position
		}
	}
	if len(w.entries) > 0 {
		l.rank = w.entries[len(w.entries)-1].rank
	}
	return w, nil
}

func (r *reading) fetchAfter(l *lane) (*window, error) {
	w := &window{fetched: fetched{partition: l.partition, end: l.position}, from: l.position}
	for w.end < l.bound && w.end-w.from < minWindowRecords && w.bytes < windowBytes {
		if err := r.extend(&w.fetched); err != nil {
			return nil, err
		}
	}
	w.to = min(w.end, l.bound)
	return w, nil
}

// fetchBefore has to guess where to begin, since Fetch reads only forward.
func (r *reading) fetchBefore(l *lane) (*window, error) {
	w := &window{from: l.position - min(l.span, l.remaining()), to: l.position}
	for w.fetched = (fetched{partition: l.partition, end: w.from}); w.end < w.to; {
		if w.bytes > windowBytes {
			w.from = max(w.end, w.to-max((w.end-w.from)/2, 1))
			w.fetched = fetched{partition: l.partition, end: w.from}
		}
		if err := r.extend(&w.fetched); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// list fills in the entries, and narrows the window if there would be too many.
func (w *window) list(l *lane) error {
	bytes := 0
	overfull := func() bool {
		return len(w.entries) > l.records || bytes > windowBytes && len(w.entries) > minWindowRecords
	}
	err := w.walk(w.from, w.to, func(batch protocol.Batch, record *protocol.Record) bool {
		if !l.backward && overfull() {
			w.to = record.Offset
			return false
		}
		size := storedBytes(record)
		w.entries = append(w.entries, entry{offset: record.Offset, timestamp: record.Timestamp, batchOffset: batch.BaseOffset(), bytes: size})
		for bytes += size; l.backward && overfull(); w.entries = w.entries[1:] {
			bytes, w.from = bytes-w.entries[0].bytes, w.entries[0].offset+1
		}
		return true
	})
	if l.backward {
		slices.Reverse(w.entries)
	}
	return err
}

// rankEntries gives a partition's records ranks that never fall, from floor on, so
// that merging by rank keeps their order. A rank is the timestamp, inverted for
// reading backward. Producers choose timestamps, though, and a record that ranked
// far too high would hold back its whole partition. So one that is above most of
// the records that follow it takes the lowest of their ranks.
func rankEntries(entries []entry, backward bool, floor int64) {
	for i := range entries {
		if entries[i].rank = entries[i].timestamp; backward {
			entries[i].rank = ^entries[i].timestamp
		}
	}
	for i := range entries {
		own, following := entries[i].rank, entries[i+1:min(i+1+lookahead, len(entries))]
		lower, lowest := 0, own
		for j := range following {
			if rank := following[j].rank; rank < own {
				lower, lowest = lower+1, min(lowest, rank)
			}
		}
		if 2*lower > len(following) {
			own = lowest
		}
		floor = max(floor, own)
		entries[i].rank = floor
	}
}
