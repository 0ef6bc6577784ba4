package storage

import (
	"slices"
	"time"

	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/recovery"
)

// open reads a log that is on disk.
func (l *Log) open() error {
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if _, ok, _ := diskio.ReadOptional(l.dir, format.TopicIDFile, checkpoint.DecodeTopicID); !ok {
		if err := l.dir.Replace(format.TopicIDFile, checkpoint.EncodeTopicID(l.id.TopicID)); diskio.IgnoreFull(err) != nil {
			return err
		}
	}
	l.mu.Lock()
	inherited, err := l.load()
	if err == nil && !inherited && slices.ContainsFunc(l.segments.All, hasChanged) {
		// A stop may have left thousands of logs so, whose checkpoints must not hold up the start.
		if l.syncs.syncedOffset == l.end() && l.checkpoints.isRecent() {
			l.checkpoints.takeLater()
		} else {
			l.checkpoints.takeSoon()
		}
	}
	l.mu.Unlock()
	if err == nil && inherited {
		return l.checkpoints.take()
	}
	return err
}

// load replaces all that the log knows with what its files say. It needs both
// diskMu and mu. An inherited log must take a checkpoint before anything else.
func (l *Log) load() (inherited bool, err error) {
	r, err := recovery.Run(l.dir, recovery.Options{
		IndexIntervalBytes: l.config.IndexIntervalBytes, ProducerExpiration: l.store.options.Load().ProducerExpiration, Logger: l.logger,
		Expected: l.config.Expected,
	})
	if err != nil {
		return false, err
	}
	l.segments.Replace(r.Segments)
	l.state, l.checkpoints.snapshotOffset = r.State, r.SnapshotOffset
	l.countProducers(len(l.state.Producers.ByID))
	l.saved = checkpoint.Writer{Checkpoint: r.Saved, SavedAt: time.Now(), Watermarks: r.Watermarks, Tail: r.Tail, Epochs: r.SavedEpochs}
	l.saved.Tail.TopicID = l.id.TopicID
	l.saved.Attach(l.dir)
	l.syncs.anchored, l.syncs.namesUnsynced = len(r.Saved.Segments) > 0, true
	l.startOffset = min(max(r.Watermarks.StartOffset, r.Segments[0].BaseOffset), l.end())
	if len(r.Saved.Segments) > 0 && l.startOffset > r.Watermarks.StartOffset {
		l.logger().Warn().Int64("from_offset", r.Watermarks.StartOffset).Int64("start_offset", l.startOffset).
			Msg("the oldest segments are missing, so the log starts later")
	}
	l.syncs.syncedOffset = max(r.Watermarks.EndOffset, r.Segments[0].BaseOffset)
	l.dirtyOffset = min(r.Saved.DirtyOffset, l.end())
	l.state.Producers.Transactions.SetHighWatermark(min(max(r.Watermarks.HighWatermark, l.startOffset), l.end()))
	l.state.Epochs.DropBefore(l.startOffset)
	if r.Inherited {
		// Klamm's own files will soon say what is synced, so make it true first.
		l.syncs.syncedOffset = l.startOffset
	}
	if r.Watermarks.HighWatermark > l.end() {
		// What is appended next must not pass for committed after another crash.
		err = diskio.IgnoreFull(l.saved.SaveWatermarks(l.syncs.watermarks()))
	}
	return r.Inherited, err
}

// reload has recovery work out the state anew, and checks that the log ends at
// the expected position of the expected segment.
func (l *Log) reload(baseOffset, size int64) error {
	l.retireFiles()
	if _, err := l.load(); err != nil {
		return l.fail(err)
	}
	if s := l.active(); s.BaseOffset != baseOffset || s.Size != size {
		return l.fail(&diskio.DamageError{Path: s.Data.Path, Position: s.Size, Reason: "the log could be read back only up to here"})
	}
	return nil
}

// rebuildIndex has recovery rebuild an index that failed its checksum.
func (l *Log) rebuildIndex(file *diskio.Handle) error {
	return l.rewrite(func() error {
		if file.IsRetired() {
			return nil // another reader was first
		}
		l.logger().Warn().Str("file", file.Path).Msg("rebuilding a damaged index")
		if err := l.dir.FS.Remove(file.Path); err != nil {
			return err
		}
		state, start, synced := l.state, l.startOffset, l.syncs.syncedOffset
		if err := l.reload(l.active().BaseOffset, l.active().Size); err != nil {
			return err
		}
		l.state, l.startOffset, l.syncs.syncedOffset = state, start, synced
		l.countProducers(len(l.state.Producers.ByID))
		return nil
	})
}
