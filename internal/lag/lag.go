// Package lag holds the one rule for how far a group is behind in a partition:
// the lag is the number of offsets from the first record that the group has yet
// to read up to the high watermark.
//
// The search for that record begins at the group's position, and passes what no
// read_committed consumer is handed: deleted and compacted records, markers, and
// aborted transactions. An open transaction may still commit, so it counts. What
// lies after the first record is counted by offset and never read, which keeps the
// cost the same for any backlog.
//
// The position is the group's commit. With no commit it is where the partition's
// consumer began, which only a broker can see, and failing that the log's start.
//
// The package has no state. The broker gives it reads of its logs, and the
// command line gives it Fetch responses from any Kafka.
package lag

import (
	"cmp"
	"slices"

	"github.com/klamm/klamm/protocol"
)

const (
	// The first batch nearly always settles the search, so reads start small.
	firstReadBytes, maxReadBytes = 4 << 10, 1 << 20
	// maxPassedBytes bounds one search. Markers and aborted records beyond it count as lag.
	maxPassedBytes = 64 << 20
)

// Log is a partition's offsets at one moment.
type Log struct{ Start, LastStable, HighWatermark int64 }

// Count returns the lag of a group whose first unread record is at an offset. Given
// a position that [Log.FirstUnread] has not moved on, it returns an upper bound.
func (l Log) Count(firstUnread int64) int64 {
	return max(l.HighWatermark-max(firstUnread, l.Start), 0)
}

// Aborted is an aborted transaction, as a Fetch response lists it.
type Aborted struct{ ProducerID, FirstOffset int64 }

// Reader returns stable batches from the one that holds an offset, at least one if
// there is any, with the aborted transactions that touch them. The last may be cut short.
type Reader func(offset int64, maxBytes int) (batches []byte, aborted []Aborted, err error)

// Unread is where a search ended.
type Unread struct {
	// Offset is at or after the position, and no record to read lies between the two.
	Offset int64
	// Timestamp is that of the record at Offset, or 0 if none was read there.
	Timestamp int64
}

// FirstUnread searches from a position up to the last stable offset. It also stops
// at a batch that it cannot decode, and at a read that brings nothing, as one of
// tiered storage may: either can hide a record.
func (l Log) FirstUnread(position int64, read Reader) (Unread, error) {
	s := search{Unread: Unread{Offset: max(position, l.Start)}, end: l.LastStable}
	for size := firstReadBytes; s.Offset < s.end; size = min(8*size, maxReadBytes) {
		batches, aborted, err := read(s.Offset, size)
		if err != nil {
			return s.Unread, err
		}
		if from := s.Offset; s.pass(batches, aborted) || s.Offset == from {
			break
		}
	}
	return s.Unread, nil
}

type search struct {
	Unread
	end         int64
	passedBytes int
}

// pass moves past the batches that hold nothing to read, and reports whether the search is over.
func (s *search) pass(batches []byte, aborted []Aborted) (over bool) {
	slices.SortFunc(aborted, func(a, b Aborted) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	for s.Offset < s.end && s.passedBytes < maxPassedBytes {
		batch, rest, err := protocol.NextBatch(batches)
		if batches = rest; err != nil {
			return false // the next read begins with this batch
		}
		for ; len(aborted) > 0 && aborted[0].FirstOffset <= batch.LastOffset(); aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		switch {
		case batch.CheckCRC() != nil:
			return true
		case batch.IsControl():
			delete(aborting, batch.ProducerID())
		case batch.IsTransactional() && aborting[batch.ProducerID()]:
		case s.stopsIn(batch):
			return true
		}
		s.Offset = min(max(s.Offset, batch.LastOffset()+1), s.end)
		s.passedBytes += batch.Size()
	}
	return true
}

// stopsIn looks at the records, because a compacted batch keeps the offsets of those that it has lost.
func (s *search) stopsIn(batch protocol.Batch) bool {
	records := batch.Skim()
	record := records.Next()
	for record != nil && record.Offset < s.Offset {
		record = records.Next()
	}
	if record != nil {
		s.Unread = Unread{Offset: min(record.Offset, s.end), Timestamp: record.Timestamp}
	}
	return records.Close() != nil || record != nil
}
