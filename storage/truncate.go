package storage

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// Truncate removes the batch that holds offset and all after it. Even if there
// is none, it forgets an epoch that begins at the log's end.
func (l *Log) Truncate(offset int64) error {
	if offset < 0 {
		return protocol.Errorf(kerr.OffsetOutOfRange, "log %s cannot be truncated to offset %d", l.id, offset)
	}
	l.mu.Lock()
	if offset >= l.end() {
		defer l.mu.Unlock()
		l.epochs.dropFrom(l.end())
		l.tidySoon()
		return l.usable()
	}
	l.mu.Unlock()

	return l.rewrite(func() error {
		switch {
		case offset >= l.end():
			return nil
		case offset < l.segments[0].BaseOffset:
			return l.reset(offset)
		}
		return l.truncate(offset)
	})
}

// Reset empties the log and has it start at offset.
func (l *Log) Reset(offset int64) error {
	if offset < 0 {
		return protocol.Errorf(kerr.OffsetOutOfRange, "log %s cannot start at offset %d", l.id, offset)
	}
	return l.rewrite(func() error { return l.reset(offset) })
}

// rewrite runs a change to the files with appends shut out, and then takes a
// checkpoint. Once change has begun to cut, it must itself take the log offline
// for any error.
func (l *Log) rewrite(change func() error) error {
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	l.rewriting.Store(true)
	defer l.rewriting.Store(false)
	if err := l.leaveJournal(); err != nil {
		return err
	}
	l.mu.Lock()
	err := l.usable()
	if err == nil {
		err = l.ioError(change())
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	return l.ioError(ignoreFull(l.checkpoint()))
}

func (l *Log) truncate(offset int64) error {
	at := l.segmentAt(offset)
	s := l.segments[at]
	if !s.verified {
		// An index that cannot be trusted would cut in the wrong place.
		s = new(*s)
		s.indexes[offsetIndex] = index{width: indexWidths[offsetIndex]}
	}
	cut, err := s.seek(offset)
	if err != nil {
		return err
	}
	// The checkpoint stays good if all that it vouches for stays.
	saved := l.saved
	if saved.EndOffset > cut.offset || saved.EndOffset == cut.offset && at < l.segmentAt(saved.EndOffset) {
		saved = saved.without(s.BaseOffset, math.MaxInt64)
		saved.EndOffset, saved.decided = s.BaseOffset, slices.Clone(l.transactions.decided)
	}
	saved.TopicID, saved.DirtyOffset = l.id.TopicID, min(saved.DirtyOffset, cut.offset)
	marks := l.watermarks().loweredTo(cut.offset)
	marks.EndOffset = min(marks.EndOffset, max(saved.EndOffset, s.BaseOffset))
	saved.StartOffset, saved.HighWatermark = marks.StartOffset, marks.HighWatermark
	if err := l.disown(saved, marks, cut.offset); err != nil {
		return err
	}

	history := l.epochs
	if err := l.cutFiles(at, cut.position); err != nil {
		return l.fail(err)
	}
	if err := l.reload(s.BaseOffset, cut.position); err != nil {
		return err
	}
	l.epochs, l.verifications = history, nil
	l.epochs.dropFrom(l.end())
	return nil
}

// disown withdraws the promises about what lies from offset on, so that a crash
// in the middle of cutting it is not taken for damage.
func (l *Log) disown(saved checkpoint, marks watermarks, offset int64) error {
	if err := errors.Join(l.saveWatermarks(marks), l.anchor()); err != nil {
		return err
	}
	if err := l.save(saved); err != nil {
		return err
	}
	l.truncations.Add(1)
	if offset < l.highWatermark() {
		l.committedTruncations.Add(1)
	}
	return nil
}

// cutFiles ends the log at a position in the segment with the given number.
func (l *Log) cutFiles(at int, position int64) error {
	if err := l.removeFiles(l.segments[at+1:]); err != nil {
		return err
	}
	data := l.segments[at].data
	return errors.Join(data.truncate(position), data.sync())
}

// removeFiles removes segments and their snapshots for good. It goes from last
// to first, so a crash leaves a shorter log and not one with a hole.
func (l *Log) removeFiles(segments []*segment) error {
	for _, s := range slices.Backward(segments) {
		if err := errors.Join(s.remove(), l.dir.remove(offsetFile(s.BaseOffset, snapshotSuffix))); err != nil {
			return err
		}
		if err := l.dir.sync(); err != nil {
			return err
		}
	}
	return nil
}

// reload has recovery work out the state anew, and checks that the log ends at
// the expected position of the expected segment.
func (l *Log) reload(baseOffset, size int64) error {
	l.retireFiles()
	if _, err := l.load(); err != nil {
		return l.fail(err)
	}
	if s := l.active(); s.BaseOffset != baseOffset || s.Size != size {
		return l.fail(fmt.Errorf("%s could be read back only up to position %d", s.data.path, s.Size))
	}
	return nil
}

func (l *Log) reset(offset int64) error {
	if !l.onDisk {
		if err := l.createFiles(); err != nil {
			return err
		}
	}
	nothing := checkpoint{checkpointHead: checkpointHead{TopicID: l.id.TopicID, watermarks: watermarks{StartOffset: min(l.startOffset, offset)}}}
	if err := l.disown(nothing, nothing.watermarks, -1); err != nil {
		return err
	}
	if err := l.startOver(offset); err != nil {
		return l.fail(err)
	}
	l.verifications = nil
	return l.reload(offset, 0)
}

// startOver replaces all the files with one empty segment.
func (l *Log) startOver(offset int64) error {
	v, err := l.dir.survey()
	if err != nil {
		return err
	}
	if err := l.removeFiles(l.segments); err != nil {
		return err
	}
	for name := range v.files {
		if _, suffix, _ := parseOffsetFile(name); suffix == snapshotSuffix {
			err = errors.Join(err, l.dir.remove(name))
		}
	}
	if err = errors.Join(err, l.dir.remove(epochsFile), l.dir.sync()); err != nil {
		return err
	}
	return errors.Join(l.dir.segment(offset, "").create(), l.dir.sync())
}

// rebuildIndex has recovery rebuild an index that failed its checksum.
func (l *Log) rebuildIndex(file *handle) error {
	return l.rewrite(func() error {
		if file.isRetired() {
			return nil // another reader was first
		}
		l.logger().Warn().Str("file", file.path).Msg("rebuilding a damaged index")
		if err := l.dir.fs.Remove(file.path); err != nil {
			return err
		}
		state, start, synced := l.ledger, l.startOffset, l.syncedOffset
		if err := l.reload(l.active().BaseOffset, l.active().Size); err != nil {
			return err
		}
		l.ledger, l.startOffset, l.syncedOffset = state, start, synced
		return nil
	})
}
