package storage

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// A busy log records its high watermark and writes out its indexes every
// tidyDelay. It takes a checkpoint at each roll, and also after the checkpoint
// interval if recovery would otherwise have checkpointBytes to read.
const (
	tidyDelay       = 5 * time.Second
	checkpointBytes = 16 << 20
	// recentBytes is how much a stop with many logs may leave past a checkpoint.
	recentBytes = 32 << 10
)

// checkpointer takes a log's checkpoints, and between them keeps its watermarks,
// epochs and indexes written. The log's mu guards it.
type checkpointer struct {
	log   *logCore
	syncs *durability
	// snapshotOffset is that of the latest producer snapshot, or -1.
	snapshotOffset                        int64
	tidyAlarm, checkpointAlarm, lateAlarm alarm
}

// draft is a checkpoint that waits for what it describes to be synced.
type draft struct {
	checkpoint.Checkpoint
	history []byte
	// changed holds copies of the segments to sync, by their number in the list.
	changed map[int]*segment.Segment
}

// take syncs the whole log and records that it has, while appends go on.
// It needs diskMu.
func (c *checkpointer) take() error {
	l := c.log
	l.mu.Lock()
	if !l.onDisk {
		l.mu.Unlock()
		return nil
	}
	next, err := c.draftCheckpoint()
	anchored, previous := c.syncs.anchored, l.saved.Checkpoint.EndOffset
	l.mu.Unlock()
	if err != nil {
		return err
	}
	err = c.commit(&next, anchored)

	l.mu.Lock()
	for i, synced := range next.changed {
		l.segments.All[i].ModifiedNs = synced.ModifiedNs
		l.segments.All[i].Changed = l.segments.All[i].Changed || err != nil
	}
	if err != nil {
		l.mu.Unlock()
		return err
	}
	c.syncs.syncedOffset, c.syncs.anchored = max(c.syncs.syncedOffset, next.EndOffset), true
	superseded := c.supersedes(previous, next.EndOffset)
	marks := c.syncs.watermarks()
	l.mu.Unlock()
	if superseded {
		err = l.dir.Remove(format.OffsetFile(previous, format.SnapshotSuffix))
	}
	return errors.Join(err, l.saved.NoteWatermarks(marks))
}

// supersedes reports whether the snapshot at next makes that at previous needless.
// Snapshots stay at the start of each segment, for truncation to go back to.
func (c *checkpointer) supersedes(previous, next int64) bool {
	return previous != next && c.log.segments.All[c.log.segments.NumberAt(previous)].BaseOffset != previous
}

// isOutdated reports whether take would have anything to sync. It needs diskMu as well.
func (c *checkpointer) isOutdated() bool {
	l := c.log
	return slices.ContainsFunc(l.segments.All, hasChanged) || l.saved.Checkpoint.Watermarks != c.syncs.watermarks() ||
		!bytes.Equal(l.state.Epochs.Encode(), l.saved.Epochs)
}

// isRecent reports whether all that the checkpoint lacks is a few appends to the
// active segment. It needs diskMu as well.
func (c *checkpointer) isRecent() bool {
	l := c.log
	active, unsaved := l.active(), c.unsavedBytes()
	if slices.ContainsFunc(l.segments.All[:len(l.segments.All)-1], hasChanged) || active.HasReserve() {
		return false
	}
	resumable := active.Size < recentBytes || unsaved > 0 && c.snapshotOffset == l.saved.Checkpoint.EndOffset
	return !active.Changed || unsaved < recentBytes && resumable
}

func hasChanged(s *segment.Segment) bool { return s.Changed }

func (c *checkpointer) draftCheckpoint() (draft, error) {
	l := c.log
	for _, s := range l.segments.All {
		if err := s.FlushIndexes(0); err != nil {
			return draft{}, err
		}
	}
	if err := c.snapshot(); err != nil {
		return draft{}, err
	}
	next := draft{history: l.state.Epochs.Encode(), changed: map[int]*segment.Segment{}}
	next.Head = checkpoint.Head{TopicID: l.id.TopicID, Watermarks: c.syncs.watermarks(), DirtyOffset: l.dirtyOffset}
	next.EndOffset, next.Decided = l.end(), slices.Clone(l.state.Producers.Transactions.Decided)
	next.Epochs = string(next.history)
	for i, s := range l.segments.All {
		next.Segments = append(next.Segments, s.Saved())
		if s.Changed {
			next.changed[i] = new(*s)
			s.Changed = false
		}
	}
	return next, nil
}

func (c *checkpointer) commit(next *draft, anchored bool) error {
	l := c.log
	for i := range next.Segments {
		if s := next.changed[i]; s != nil {
			if err := errors.Join(s.Sync(), l.dir.SyncFile(format.OffsetFile(s.BaseOffset, format.SnapshotSuffix))); err != nil {
				return err
			}
			next.Segments[i].ModifiedNs = s.ModifiedNs
		}
	}
	if err := l.saved.SaveEpochs(next.history); err != nil {
		return err
	}
	if next.Head == l.saved.Checkpoint.Head && slices.Equal(next.Segments, l.saved.Checkpoint.Segments) {
		return nil
	}
	// The names of the files must be durable before the checkpoint that lists them.
	syncNames := l.dir.Sync
	if !anchored {
		syncNames = c.syncs.anchor
	}
	if err := errors.Join(l.dir.SyncFile(format.OffsetFile(next.EndOffset, format.SnapshotSuffix)), syncNames()); err != nil {
		return err
	}
	return l.saved.Save(next.Checkpoint)
}

// snapshot writes the producers as they are at the log's end, without syncing.
func (c *checkpointer) snapshot() error {
	l := c.log
	if c.snapshotOffset == l.end() {
		return nil
	}
	name := format.OffsetFile(l.end(), format.SnapshotSuffix)
	if err := l.dir.Write(name, l.state.Producers.ByID.Encode()); err != nil {
		_ = l.dir.Remove(name) // failing that, its checksum gives it away
		return err
	}
	c.snapshotOffset = l.end()
	return nil
}

func (c *checkpointer) tidySoon() {
	if c.log.onDisk && !c.tidyAlarm.armed {
		c.tidyAlarm.set(c.log, tidyDelay, func() error { return c.log.unlessFull(c.tidy) })
	}
}

func (c *checkpointer) takeSoon() {
	if !c.checkpointAlarm.armed {
		c.checkpointAlarm.set(c.log, 0, c.takeUnlessFull)
	}
}

// takeLater has an alarm of its own, so that it does not put off a checkpoint that a roll needs.
func (c *checkpointer) takeLater() {
	c.lateAlarm.set(c.log, c.log.store.options.Load().CheckpointInterval, c.takeUnlessFull)
}

func (c *checkpointer) takeUnlessFull() error { return c.log.unlessFull(c.take) }

func (c *checkpointer) tidy() error {
	l := c.log
	l.mu.Lock()
	err := l.active().FlushIndexes(0)
	marks, history := c.syncs.watermarks(), l.state.Epochs.Encode()
	if c.unsavedBytes() >= checkpointBytes {
		if time.Since(l.saved.SavedAt) >= l.store.options.Load().CheckpointInterval {
			c.takeSoon()
		}
		c.tidySoon()
	}
	l.mu.Unlock()
	return errors.Join(err, l.saved.NoteWatermarks(marks), l.saved.SaveEpochs(history))
}

// unsavedBytes returns how much has been appended since the last checkpoint.
func (c *checkpointer) unsavedBytes() int64 {
	unsaved := c.log.segments.From(c.log.saved.Checkpoint.EndOffset)
	if last, ok := c.log.saved.Checkpoint.Last(); ok && last.BaseOffset == unsaved[0].BaseOffset {
		return segment.SizeOf(unsaved) - last.Size
	}
	return segment.SizeOf(unsaved)
}
