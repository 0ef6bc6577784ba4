package storage

import (
	"cmp"
	"slices"
)

// AbortedTransaction tells a reader which of a producer's records to drop.
type AbortedTransaction struct{ ProducerID, FirstOffset, LastOffset int64 }

// abortEntry is an entry of a transaction index.
type abortEntry struct {
	AbortedTransaction
	// lastStableOffset is where the earliest transaction still open at the marker
	// began. No later entry can begin before it, which lets a search stop.
	lastStableOffset int64
}

func decodeAbort(entry []byte) abortEntry {
	return abortEntry{AbortedTransaction{int64At(entry, 2), int64At(entry, 10), int64At(entry, 18)}, int64At(entry, 26)}
}

func (s *segment) indexAbort(abort abortEntry) {
	aborts := &s.indexes[abortIndex]
	aborts.pending = appendInt16(aborts.pending, 0)
	for _, field := range [...]int64{abort.ProducerID, abort.FirstOffset, abort.LastOffset, abort.lastStableOffset} {
		aborts.pending = appendInt64(aborts.pending, field)
	}
	s.LastAbortOffset = abort.LastOffset
}

// abortedBetween lists, by first offset, the aborted transactions that touch the
// offsets from from up to to. An abort is indexed where its marker is, which may
// be any number of segments after its records.
func (l *Log) abortedBetween(from, to int64) ([]AbortedTransaction, error) {
	var aborted []AbortedTransaction
	for next, complete := from, false; !complete; {
		s, ok := l.nextWithAborts(next)
		if !ok {
			break
		}
		if err := l.verify(&s); err != nil {
			return nil, err
		}
		aborts := &s.indexes[abortIndex]
		first, err := aborts.search(nil, func(entry []byte) bool { return decodeAbort(entry).LastOffset < from })
		if err != nil {
			return nil, err
		}
		err = aborts.each(first, func(entry []byte) bool {
			abort := decodeAbort(entry)
			if abort.FirstOffset < to {
				aborted = append(aborted, abort.AbortedTransaction)
			}
			complete = abort.lastStableOffset >= to
			return !complete
		})
		if err != nil {
			return nil, err
		}
		next = s.EndOffset
	}
	slices.SortFunc(aborted, func(a, b AbortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return aborted, nil
}

// nextWithAborts returns a copy of the first segment with an abort marker at or
// after offset.
func (l *Log) nextWithAborts(offset int64) (segment, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.segments[l.segmentAt(offset):] {
		if s.LastAbortOffset >= offset {
			return *s, true
		}
	}
	return segment{}, false
}
