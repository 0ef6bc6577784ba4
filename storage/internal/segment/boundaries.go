package segment

// Boundary is a place between two batches of a segment: the batch at position is
// the first to end at or after offset.
type Boundary struct{ Offset, Position int64 }

// boundaries remembers where recent appends and reads ended. Nearly every read
// begins and ends at one of those, and is then located with no I/O at all.
type boundaries struct {
	written               [32]Boundary
	read                  [8]Boundary
	nextWritten, nextRead uint
}

// NoteWritten remembers where an appended batch ends.
func (l *List) NoteWritten(at Boundary) {
	if l.boundaries == nil {
		l.boundaries = new(boundaries)
	}
	b := l.boundaries
	b.written[b.nextWritten%uint(len(b.written))] = at
	b.nextWritten++
}

// NoteRead remembers where a read ended, which is where the next is likely to begin.
func (l *List) NoteRead(at Boundary) {
	if l.boundaries == nil {
		l.boundaries = new(boundaries)
	}
	b := l.boundaries
	b.read[b.nextRead%uint(len(b.read))] = at
	b.nextRead++
}

// UnknownPosition stands for a position that only the index can tell.
const UnknownPosition = -1

// KnownBoundary locates offset in s if that needs no I/O.
func (l *List) KnownBoundary(s *Segment, offset int64) Boundary {
	switch {
	case offset <= s.BaseOffset:
		return Boundary{offset, 0}
	case offset >= s.EndOffset:
		return Boundary{s.EndOffset, s.Size}
	case l.boundaries != nil:
		for _, recent := range [...][]Boundary{l.boundaries.read[:], l.boundaries.written[:]} {
			for _, at := range recent {
				if at.Offset == offset {
					return at
				}
			}
		}
	}
	return Boundary{offset, UnknownPosition}
}
