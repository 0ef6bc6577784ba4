package storage

// boundary is a place between two batches of a segment: the batch at position is
// the first to end at or after offset.
type boundary struct{ offset, position int64 }

// boundaries remembers where recent appends and reads ended. Nearly every read
// begins and ends at one of those, and is then located with no I/O at all.
type boundaries struct {
	written               [32]boundary
	read                  [8]boundary
	nextWritten, nextRead uint
}

func (l *Log) noteWritten(at boundary) {
	if l.boundaries == nil {
		l.boundaries = new(boundaries)
	}
	b := l.boundaries
	b.written[b.nextWritten%uint(len(b.written))] = at
	b.nextWritten++
}

func (l *Log) noteRead(at boundary) {
	if l.boundaries == nil {
		l.boundaries = new(boundaries)
	}
	b := l.boundaries
	b.read[b.nextRead%uint(len(b.read))] = at
	b.nextRead++
}

// unknownPosition stands for a position that only the index can tell.
const unknownPosition = -1

// knownBoundary locates offset in s if that needs no I/O.
func (l *Log) knownBoundary(s *segment, offset int64) boundary {
	switch {
	case offset <= s.BaseOffset:
		return boundary{offset, 0}
	case offset >= s.EndOffset:
		return boundary{s.EndOffset, s.Size}
	case l.boundaries != nil:
		for _, recent := range [...][]boundary{l.boundaries.read[:], l.boundaries.written[:]} {
			for _, at := range recent {
				if at.offset == offset {
					return at
				}
			}
		}
	}
	return boundary{offset, unknownPosition}
}
