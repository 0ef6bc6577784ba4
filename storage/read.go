package storage

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/poller"
	"github.com/klamm/klamm/protocol"
)

// Bound says how far a read may go.
type Bound int8

// The bounds of a consumer, a read_committed consumer, and a follower.
const (
	ToHighWatermark Bound = iota
	ToLastStable
	ToEnd
)

func (b Bound) in(offsets Offsets) int64 {
	switch b {
	case ToEnd:
		return offsets.End
	case ToLastStable:
		return offsets.LastStable
	}
	return offsets.HighWatermark
}

// Read asks for whole batches, starting with the one that holds Offset.
type Read struct {
	Offset   int64
	Bound    Bound
	MaxBytes int
	// MinOneBatch lets the first batch exceed MaxBytes.
	MinOneBatch bool
}

// Fetched is the result of a read.
type Fetched struct {
	Offsets Offsets
	// Records is nil if there is nothing to send; otherwise it must be released.
	Records *Range
	// More says that further records lie within the bound, as in a later segment.
	More bool
	// Filled says that a MaxBytes above 0 is why Records ends where it does.
	Filled bool
	// Aborted lists, for ToLastStable, the aborted transactions that touch
	// Records, by first offset.
	Aborted []AbortedTransaction
}

// Read locates records without reading them. Offsets is set even on an error.
func (l *Log) Read(ctx context.Context, read Read) (Fetched, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		fetched := Fetched{Offsets: l.offsets()}
		if err := l.usable(); err != nil {
			return fetched, err
		}
		if read.Offset < fetched.Offsets.Start || read.Offset > fetched.Offsets.End {
			return fetched, protocol.Errorf(kerr.OffsetOutOfRange, "offset %d is outside %s, which runs from %d to %d",
				read.Offset, l.id, fetched.Offsets.Start, fetched.Offsets.End)
		}
		bound := read.Bound.in(fetched.Offsets)
		if read.Offset >= bound {
			return fetched, nil
		}
		s := l.segmentFrom(read.Offset)
		if s == nil {
			return fetched, nil
		}
		if err := l.canceled(ctx); err != nil {
			return fetched, err
		}
		reading := reading{
			Read: read, log: l, segment: *s, bound: bound,
			from: l.knownBoundary(s, read.Offset), to: l.knownBoundary(s, bound),
			truncations: l.truncations.Load(), committedTruncations: l.committedTruncations.Load(),
		}
		layout := l.layout

		l.mu.Unlock()
		err := reading.run(&fetched)
		l.mu.Lock()

		switch {
		case layout != l.layout:
			fetched.Records.Release()
		case err != nil:
			return Fetched{Offsets: fetched.Offsets}, l.ioError(err)
		default:
			if fetched.Records != nil {
				l.noteRead(reading.to)
			}
			return fetched, nil
		}
	}
}

// reading is the part of a read that may wait for the disk, and so holds no lock.
type reading struct {
	Read
	log                               *Log
	segment                           segment
	bound                             int64
	from, to                          boundary
	truncations, committedTruncations int64
}

func (r *reading) run(fetched *Fetched) (err error) {
	s := &r.segment
	if r.from.position == unknownPosition || r.to.position-r.from.position > int64(r.MaxBytes) && r.MaxBytes > 0 {
		poller.Relieve() // a reader that is behind may have to wait for the disk
	}
	for _, at := range [...]*boundary{&r.from, &r.to} {
		if at.position == unknownPosition {
			if err := r.log.verify(s); err != nil {
				return err
			}
			if *at, err = s.seek(at.offset); err != nil {
				return err
			}
		}
	}
	fetched.More = r.bound > s.EndOffset
	if maxBytes := int64(max(r.MaxBytes, 0)); r.to.position-r.from.position > maxBytes {
		if err := r.log.verify(s); err != nil {
			return err
		}
		whole := r.to
		if r.to, err = s.fill(r.from, maxBytes, r.MinOneBatch); err != nil {
			return err
		}
		if r.to.position < whole.position {
			fetched.More, fetched.Filled = true, maxBytes > 0
		} else {
			r.to = whole
		}
	}
	if r.to.position <= r.from.position {
		return nil
	}
	if r.Bound == ToLastStable {
		if fetched.Aborted, err = r.log.abortedBetween(r.Offset, r.to.offset); err != nil {
			return err
		}
	}
	records := &Range{log: r.log, position: r.from.position, length: int(r.to.position - r.from.position)}
	if records.committed = r.to.offset <= fetched.Offsets.HighWatermark; records.committed {
		records.truncations = r.committedTruncations
	} else {
		records.truncations = r.truncations
	}
	if err := records.hold(s.data); err != nil {
		return err
	}
	fetched.Records = records
	return nil
}
