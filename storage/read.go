package storage

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/poller"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/segment"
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
	// Check has the batches read and checked, and the log taken offline if they are damaged.
	Check bool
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

// AbortedTransaction tells a reader which of a producer's records to drop.
type AbortedTransaction struct{ ProducerID, FirstOffset, LastOffset int64 }

// Read locates records without reading them. Offsets is set even on an error.
//
// Whatever may have to wait for a file, other than copying the bytes out of it,
// happens here, and ends with ctx. A read that finds nothing does not look at ctx.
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
		s := l.segments.Holding(read.Offset)
		if s == nil {
			return fetched, nil
		}
		if err := l.canceled(ctx); err != nil {
			return fetched, err
		}
		reading := reading{
			Read: read, log: l, segment: *s, bound: bound,
			from: l.segments.KnownBoundary(s, read.Offset), to: l.segments.KnownBoundary(s, bound),
			truncations: l.truncations.Load(), committedTruncations: l.committedTruncations.Load(),
		}
		version := l.segments.Version

		l.mu.Unlock()
		err := reading.run(ctx, &fetched)
		l.mu.Lock()

		switch {
		case version != l.segments.Version:
			fetched.Records.Release()
		case err != nil:
			return Fetched{Offsets: fetched.Offsets}, l.readError(ctx, err)
		default:
			if fetched.Records != nil {
				l.segments.NoteRead(reading.to)
			}
			return fetched, nil
		}
	}
}

// reading is the part of a read that may wait for the disk, and so holds no lock.
type reading struct {
	Read
	log                               *Log
	segment                           segment.Segment
	bound                             int64
	from, to                          segment.Boundary
	truncations, committedTruncations int64
}

func (r *reading) run(ctx context.Context, fetched *Fetched) (err error) {
	s := &r.segment
	if !s.Data.MayLend() {
		r.MaxBytes = min(r.MaxBytes, maxCopiedBytes)
	}
	if r.from.Position == segment.UnknownPosition || r.to.Position-r.from.Position > int64(r.MaxBytes) && r.MaxBytes > 0 {
		poller.HandOff() // a reader that is behind may have to wait for the disk
	}
	for _, at := range [...]*segment.Boundary{&r.from, &r.to} {
		if at.Position == segment.UnknownPosition {
			if err := r.log.search.verify(ctx, s); err != nil {
				return err
			}
			if *at, err = s.Seek(ctx, at.Offset); err != nil {
				return err
			}
		}
	}
	fetched.More = r.bound > s.EndOffset
	if maxBytes := int64(max(r.MaxBytes, 0)); r.to.Position-r.from.Position > maxBytes {
		if err := r.log.search.verify(ctx, s); err != nil {
			return err
		}
		whole := r.to
		if r.to, err = s.Fill(ctx, r.from, maxBytes, r.MinOneBatch); err != nil {
			return err
		}
		if r.to.Position < whole.Position {
			fetched.More, fetched.Filled = true, maxBytes > 0
		} else {
			r.to = whole
		}
	}
	if r.Check {
		if err := r.check(ctx); err != nil {
			return err
		}
	}
	if r.to.Position <= r.from.Position {
		return nil
	}
	if r.Bound == ToLastStable {
		err := r.log.search.eachAbort(ctx, r.Offset, r.to.Offset, func(abort segment.Abort) {
			fetched.Aborted = append(fetched.Aborted, AbortedTransaction{abort.ProducerID, abort.FirstOffset, abort.LastOffset})
		})
		if err != nil {
			return err
		}
		slices.SortFunc(fetched.Aborted, func(a, b AbortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	}
	records := &Range{log: &r.log.logCore, position: r.from.Position, length: int(r.to.Position - r.from.Position)}
	if records.committed = r.to.Offset <= fetched.Offsets.HighWatermark; records.committed {
		records.truncations = r.committedTruncations
	} else {
		records.truncations = r.truncations
	}
	if err := records.hold(s.Data); err != nil {
		return err
	}
	fetched.Records = records
	return nil
}
