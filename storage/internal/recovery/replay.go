package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/logstate"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

// read tracks the batches in a segment's file that s does not yet account for.
func (r *recovery) read(s *segment.Segment, state *logstate.State) error {
	size := r.DataFile(s.BaseOffset).Size
	if s.Size == size {
		return nil
	}
	batches := s.Scan(context.Background(), size)
	batches.Position, batches.MinOffset = s.Size, s.EndOffset
	batches.MaxOffset = min(batches.MaxOffset, r.LastOffsetOf(s.BaseOffset))
	modified := r.DataFile(s.BaseOffset).Modified
	leapt := false
	err := batches.Each(func(batch protocol.Batch) error {
		leapt = batch.BaseOffset() != s.EndOffset
		if r.altered = r.tail.next(s, batch, state.Epochs.Latest()); r.altered != nil {
			return r.altered
		}
		state.Track(s, batch, r.options.IndexIntervalBytes, producers.AssumedWriteMs(modified, batch.MaxTimestamp()))
		if r.altered = r.CheckHeaders(s.BaseOffset, s.Size, s.HeaderSum); r.altered != nil {
			return r.altered
		}
		r.progress(s, batch)
		return diskio.IgnoreFull(s.FlushIndexes(segment.PageBytes))
	})
	if diskio.IsDamage(err) {
		if old := batches.RefuseOldFormat(); old != nil {
			return old
		}
		// A batch that has leapt over the next one must not be kept, and that one cut as torn.
		if r.altered == nil && leapt && batches.AtWholeBatch() {
			r.altered = err
		}
	}
	return err
}

// progress reports once a second on a recovery that takes that long.
func (r *recovery) progress(s *segment.Segment, batch protocol.Batch) {
	before := r.bytesRead
	r.bytesRead += int64(len(batch))
	if before/diskio.ChunkBytes == r.bytesRead/diskio.ChunkBytes || time.Since(r.reported) < time.Second {
		return
	}
	r.reported = time.Now()
	r.options.Logger().Info().Str("file", s.Data.Path).Int64("bytes_read", r.bytesRead).
		Int("segment", len(r.Segments)).Int("segments", len(r.BaseOffsets)).Msg("recovering log")
}

// replay reads the segments at bases, up to the first thing that a crash tore.
func (r *recovery) replay(bases []int64, resumed *segment.Segment) error {
	from := bases[0]
	if resumed != nil {
		from = resumed.EndOffset
		r.Segments, bases = append(r.Segments, resumed), bases[1:]
		if err := resumed.TrimIndexes(r.Files); err != nil {
			return err
		}
	}
	r.Producers.Transactions.Decided = slices.DeleteFunc(slices.Clone(r.Saved.Decided), func(d producers.Decision) bool { return d.MarkerOffset >= from })
	// The epoch file may be ahead of the batches, which have the last word.
	history := slices.Clone(r.Epochs)
	r.Epochs.DropFrom(from)

	if err := r.cut(r.readAll(bases, resumed)); err != nil {
		return err
	}
	// An epoch that has no batch yet is known only from the file.
	endOffset := r.Segments[len(r.Segments)-1].EndOffset
	if n := history.StartedBy(endOffset); n > 0 && history[n-1].Offset == endOffset && history[n-1].Epoch > r.Epochs.Latest() {
		r.Epochs.Begin(history[n-1].Epoch, endOffset)
	}
	return nil
}

// readAll reads the rest of resumed, if there is one, and then the segments at bases.
func (r *recovery) readAll(bases []int64, resumed *segment.Segment) error {
	previous := resumed
	if resumed != nil {
		if err := r.read(resumed, &r.State); err != nil {
			return err
		}
	}
	for _, base := range bases {
		if r.superseded(base) {
			continue
		}
		if previous != nil {
			if base > r.Watermarks.EndOffset && base != previous.EndOffset && !r.leapsTo(base, previous.EndOffset) {
				reason := fmt.Sprintf("it ends at offset %d, but the next segment begins at %d", previous.EndOffset, base)
				return &diskio.DamageError{Path: previous.Data.Path, Position: previous.Size, Reason: reason}
			}
			if err := previous.Seal(); err != nil {
				return err
			}
		}
		s, err := r.begin(base, &r.State)
		if err == nil {
			err = r.read(s, &r.State)
		}
		if err != nil {
			return err
		}
		previous = s
	}
	return nil
}

// leapsTo reports whether the segment at baseOffset was begun because its first
// batch lay too far beyond endOffset to be indexed from there.
func (r *recovery) leapsTo(baseOffset, endOffset int64) bool {
	s := segment.New(r.Dir, baseOffset, "")
	defer s.Retire()
	batches := s.Scan(context.Background(), r.DataFile(baseOffset).Size)
	first, err := batches.Next()
	return err == nil && first.LastOffset()-endOffset > math.MaxInt32
}

// cut ends the log where replay stopped, unless that would lose what was synced.
func (r *recovery) cut(torn error) error {
	last := r.Segments[len(r.Segments)-1]
	if torn != nil && !diskio.IsDamage(torn) {
		return torn
	}
	if err := cmp.Or(r.altered, r.tail.end()); err != nil {
		return err
	}
	if last.EndOffset < r.Watermarks.EndOffset {
		if torn == nil {
			torn = &diskio.DamageError{Path: last.Data.Path, Position: last.Size, Reason: fmt.Sprintf("the log ends at offset %d, but was synced up to %d", last.EndOffset, r.Watermarks.EndOffset)}
		}
		return torn
	}
	if torn == nil {
		return nil
	}
	r.options.Logger().Warn().Int64("end_offset", last.EndOffset).AnErr("cause", torn).Msg("cutting an unfinished write off the log")
	last.Changed = true
	return errors.Join(last.Data.Truncate(last.Size), last.Data.Sync())
}
