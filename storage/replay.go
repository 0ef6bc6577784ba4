package storage

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/klamm/klamm/protocol"
)

// read tracks the batches in a segment's file that s does not yet account for.
func (r *recovery) read(s *segment, state *ledger) error {
	size := r.dataFile(s.BaseOffset).Size
	if s.Size == size {
		return nil
	}
	batches := s.scan(size)
	batches.position, batches.minOffset = s.Size, s.EndOffset
	batches.maxOffset = min(batches.maxOffset, r.lastOffsetOf(s.BaseOffset))
	modified := r.dataFile(s.BaseOffset).Modified
	err := batches.each(func(batch protocol.Batch) error {
		state.track(s, batch, r.log.config.IndexIntervalBytes, assumedWriteMs(modified, batch.MaxTimestamp()))
		r.progress(s, batch)
		return ignoreFull(s.flushIndexes(pageBytes))
	})
	if isDamage(err) {
		if old := batches.refuseOldFormat(); old != nil {
			return old
		}
	}
	return err
}

// progress reports once a second on a recovery that takes that long.
func (r *recovery) progress(s *segment, batch protocol.Batch) {
	before := r.bytesRead
	r.bytesRead += int64(len(batch))
	if before/scanBytes == r.bytesRead/scanBytes || time.Since(r.reported) < time.Second {
		return
	}
	r.reported = time.Now()
	r.log.logger().Info().Str("file", s.data.path).Int64("bytes_read", r.bytesRead).
		Int("segment", len(r.segments)).Int("segments", len(r.bases)).Msg("recovering log")
}

// replay reads the segments at bases, up to the first thing that a crash tore.
func (r *recovery) replay(bases []int64, resumed *segment) error {
	from := bases[0]
	if resumed != nil {
		from = resumed.EndOffset
		r.segments, bases = append(r.segments, resumed), bases[1:]
		if err := r.trimIndexes(resumed); err != nil {
			return err
		}
	}
	r.transactions.decided = slices.DeleteFunc(slices.Clone(r.saved.decided), func(d decision) bool { return d.MarkerOffset >= from })
	// The epoch file may be ahead of the batches, which have the last word.
	history := slices.Clone(r.epochs)
	r.epochs.dropFrom(from)

	if err := r.cut(r.readAll(bases, resumed)); err != nil {
		return err
	}
	// An epoch that has no batch yet is known only from the file.
	endOffset := r.segments[len(r.segments)-1].EndOffset
	if n := history.startedBy(endOffset); n > 0 && history[n-1].offset == endOffset && history[n-1].epoch > r.epochs.latest() {
		r.epochs.begin(history[n-1].epoch, endOffset)
	}
	return nil
}

// readAll reads the rest of resumed, if there is one, and then the segments at bases.
func (r *recovery) readAll(bases []int64, resumed *segment) error {
	previous := resumed
	if resumed != nil {
		if err := r.read(resumed, &r.ledger); err != nil {
			return err
		}
	}
	for _, base := range bases {
		if r.superseded(base) {
			continue
		}
		if previous != nil {
			if base > r.marks.EndOffset && base != previous.EndOffset && !r.leapsTo(base, previous.EndOffset) {
				reason := fmt.Sprintf("it ends at offset %d, but the next segment begins at %d", previous.EndOffset, base)
				return &DamageError{Path: previous.data.path, Position: previous.Size, Reason: reason}
			}
			if err := previous.seal(); err != nil {
				return err
			}
		}
		s, err := r.begin(base, &r.ledger)
		if err == nil {
			err = r.read(s, &r.ledger)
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
	s := r.dir.segment(baseOffset, "")
	defer s.retire()
	batches := s.scan(r.dataFile(baseOffset).Size)
	first, err := batches.next()
	return err == nil && first.LastOffset()-endOffset > math.MaxInt32
}

// trimIndexes drops the entries that were added after the checkpoint.
func (r *recovery) trimIndexes(s *segment) error {
	for kind := range s.indexes {
		if x := &s.indexes[kind]; r.files[offsetFile(s.BaseOffset, indexSuffixes[kind])].Size > x.storedBytes() {
			if err := x.file.truncate(x.storedBytes()); err != nil {
				return err
			}
		}
	}
	return nil
}

// cut ends the log where replay stopped, unless that would lose what was synced.
func (r *recovery) cut(torn error) error {
	last := r.segments[len(r.segments)-1]
	if torn != nil && !isDamage(torn) {
		return torn
	}
	if last.EndOffset < r.marks.EndOffset {
		if torn == nil {
			torn = &DamageError{Path: last.data.path, Position: last.Size, Reason: fmt.Sprintf("the log ends at offset %d, but was synced up to %d", last.EndOffset, r.marks.EndOffset)}
		}
		return torn
	}
	if torn == nil {
		return nil
	}
	r.log.logger().Warn().Int64("end_offset", last.EndOffset).AnErr("cause", torn).Msg("cutting an unfinished write off the log")
	last.changed = true
	return errors.Join(last.data.truncate(last.Size), last.data.sync())
}
