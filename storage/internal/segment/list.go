package segment

import (
	"sort"

	"github.com/klamm/klamm/storage/internal/diskio"
)

// List is a log's segments, in order. The last takes the appends. It is never
// empty once in use, though a new log's only segment has no files.
type List struct {
	All []*Segment
	// Version counts the changes other than appends. A reader that finds it changed looks again.
	Version    int64
	boundaries *boundaries
}

// Place is a boundary in a certain segment.
type Place struct {
	Segment *Segment
	Boundary
}

// Active returns the last segment.
func (l *List) Active() *Segment { return l.All[len(l.All)-1] }

// EndPlace returns where the next batch goes.
func (l *List) EndPlace() Place {
	s := l.Active()
	return Place{s, Boundary{s.EndOffset, s.Size}}
}

// NumberAt is [NumberAt] for the list.
func (l *List) NumberAt(offset int64) int { return NumberAt(l.All, offset) }

// From returns the segment at offset and all that follow it.
func (l *List) From(offset int64) []*Segment { return l.All[l.NumberAt(offset):] }

// Holding returns the segment with the first batch that ends at or after offset, or
// nil. Compaction leaves gaps, so that may be a later one than the segment at offset.
func (l *List) Holding(offset int64) *Segment {
	for _, s := range l.From(offset) {
		if s.EndOffset > offset && s.Size > 0 {
			return s
		}
	}
	return nil
}

// NextWithAborts returns a copy of the first segment with an abort marker at or
// after offset.
func (l *List) NextWithAborts(offset int64) (Segment, bool) {
	for _, s := range l.From(offset) {
		if s.LastAbortOffset >= offset {
			return *s, true
		}
	}
	return Segment{}, false
}

// NextReaching returns a copy of the first segment with offsets from fromOffset
// on and a time at or after timestamp.
func (l *List) NextReaching(timestamp, fromOffset int64) (Segment, bool) {
	first := sort.Search(len(l.All), func(i int) bool { return l.All[i].reachedTimestamp >= timestamp })
	for _, s := range l.All[max(first, l.NumberAt(fromOffset)):] {
		if s.MaxTimestamp >= timestamp && s.EndOffset > fromOffset {
			return *s, true
		}
	}
	return Segment{}, false
}

// MaxTimestamp returns the latest time in any segment, or -1.
func (l *List) MaxTimestamp() int64 { return l.Active().reachedTimestamp }

// Add makes an empty segment the active one.
func (l *List) Add(next *Segment) {
	next.reachedTimestamp = l.MaxTimestamp()
	l.All = append(l.All, next)
}

// Replace installs segments that are more than the old ones grown.
func (l *List) Replace(segments []*Segment) {
	reached := int64(-1)
	for _, s := range segments {
		reached = max(reached, s.MaxTimestamp)
		s.reachedTimestamp = reached
	}
	l.All, l.boundaries = segments, nil
	l.Version++
}

// Retire lets go of every path. Readers keep the files that they hold.
func (l *List) Retire() {
	for _, s := range l.All {
		s.Retire()
	}
	l.Version++
}

// Attach points the retired segments at their files in another directory.
func (l *List) Attach(d diskio.Dir) {
	for _, s := range l.All {
		s.Attach(d, "")
		s.reserved = 0
	}
}

// NumberAt returns the position in segments of the last that begins at or before
// offset, or else of the first.
func NumberAt(segments []*Segment, offset int64) int {
	return max(0, sort.Search(len(segments), func(i int) bool { return segments[i].BaseOffset > offset })-1)
}

// SizeOf returns the bytes of all the batches in segments.
func SizeOf(segments []*Segment) (size int64) {
	for _, s := range segments {
		size += s.Size
	}
	return size
}
