package storage

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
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
		l.state.Epochs.DropFrom(l.end())
		l.checkpoints.tidySoon()
		return l.usable()
	}
	l.mu.Unlock()

	return l.rewrite(func() error {
		switch {
		case offset >= l.end():
			return nil
		case offset < l.segments.All[0].BaseOffset:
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
	l.syncs.rewriting.Store(true)
	defer l.syncs.rewriting.Store(false)
	if err := l.syncs.leaveJournal(); err != nil {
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
	return l.ioError(diskio.IgnoreFull(l.checkpoints.take()))
}

func (l *Log) truncate(offset int64) error {
	at := l.segments.NumberAt(offset)
	s := l.segments.All[at]
	cut, err := s.CutPoint(offset)
	if err != nil {
		return err
	}
	// The checkpoint stays good if all that it covers stays.
	saved := l.saved.Checkpoint
	if saved.EndOffset > cut.Offset || saved.EndOffset == cut.Offset && at < l.segments.NumberAt(saved.EndOffset) {
		// The segment is about to lose its header sum, and be believed as it is read.
		if err := s.EachBatch(context.Background(), func(protocol.Batch) error { return nil }); err != nil {
			return err
		}
		saved = saved.Without(s.BaseOffset, math.MaxInt64)
		saved.EndOffset, saved.Decided = s.BaseOffset, slices.Clone(l.state.Producers.Transactions.Decided)
	}
	saved.TopicID, saved.DirtyOffset = l.id.TopicID, min(saved.DirtyOffset, cut.Offset)
	marks := l.syncs.watermarks().LoweredTo(cut.Offset)
	marks.EndOffset = min(marks.EndOffset, max(saved.EndOffset, s.BaseOffset))
	saved.StartOffset, saved.HighWatermark = marks.StartOffset, marks.HighWatermark
	if err := l.lowerCheckpoint(saved, marks, cut.Offset); err != nil {
		return err
	}

	history := l.state.Epochs
	if err := l.cutFiles(at, cut.Position); err != nil {
		return l.fail(err)
	}
	if err := l.reload(s.BaseOffset, cut.Position); err != nil {
		return err
	}
	// A file that is cut to nothing keeps none of its pages.
	l.cutShort = cut.Position > 0
	l.state.Epochs = history
	l.state.Epochs.DropFrom(l.end())
	return nil
}

// lowerCheckpoint withdraws the promises about what lies from offset on, so that a crash
// in the middle of cutting it is not taken for damage.
func (l *Log) lowerCheckpoint(saved checkpoint.Checkpoint, marks checkpoint.Watermarks, offset int64) error {
	l.saved.Tail = checkpoint.Tail{TopicID: l.id.TopicID}
	if err := errors.Join(l.saved.SaveWatermarks(marks), l.syncs.anchor()); err != nil {
		return err
	}
	if err := l.saved.Save(saved); err != nil {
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
	if err := l.removeFiles(l.segments.All[at+1:]); err != nil {
		return err
	}
	data := l.segments.All[at].Data
	return errors.Join(data.Truncate(position), data.Sync())
}

// removeFiles removes segments and their snapshots for good. It goes from last
// to first, so a crash leaves a shorter log and not one with a hole.
func (l *Log) removeFiles(segments []*segment.Segment) error {
	for _, s := range slices.Backward(segments) {
		if err := errors.Join(s.Remove(), l.dir.Remove(format.OffsetFile(s.BaseOffset, format.SnapshotSuffix))); err != nil {
			return err
		}
		if err := l.dir.Sync(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) reset(offset int64) error {
	if !l.onDisk {
		if err := l.createFiles(); err != nil {
			return err
		}
	}
	nothing := checkpoint.Checkpoint{Head: checkpoint.Head{TopicID: l.id.TopicID, Watermarks: checkpoint.Watermarks{StartOffset: min(l.startOffset, offset)}}}
	if err := l.lowerCheckpoint(nothing, nothing.Watermarks, -1); err != nil {
		return err
	}
	if err := l.startOver(offset); err != nil {
		return l.fail(err)
	}
	l.cutShort = false
	return l.reload(offset, 0)
}

// startOver replaces all the files with one empty segment.
func (l *Log) startOver(offset int64) error {
	v, err := checkpoint.ReadListing(l.dir)
	if err != nil {
		return err
	}
	if err := l.removeFiles(l.segments.All); err != nil {
		return err
	}
	for name := range v.Files {
		if _, suffix, _ := format.ParseOffsetFile(name); suffix == format.SnapshotSuffix {
			err = errors.Join(err, l.dir.Remove(name))
		}
	}
	if err = errors.Join(err, l.dir.Remove(format.EpochsFile), l.dir.Sync()); err != nil {
		return err
	}
	return errors.Join(segment.New(l.dir, offset, "").Create(), l.dir.Sync())
}
