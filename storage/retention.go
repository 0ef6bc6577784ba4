package storage

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// AdvanceStart durably hides the records below offset, which must not pass the
// high watermark. Their segments go at the next retention check.
func (l *Log) AdvanceStart(offset int64) error {
	// A follower calls this after every fetch, and must not then wait for a sync.
	if offset <= l.Offsets().Start {
		return l.usable()
	}
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if err := l.usable(); err != nil {
		return err
	}
	if at := l.Offsets(); offset > at.HighWatermark {
		return protocol.Errorf(kerr.OffsetOutOfRange, "offset %d is past the high watermark of %s, %d", offset, l.id, at.HighWatermark)
	}
	return l.ioError(l.advanceStart(offset))
}

// advanceStart shows the new start only once it is durable. It uses the
// watermarks file because overwriting that needs no room: deleting records is
// how one gets out of a full disk. It needs diskMu.
func (l *Log) advanceStart(offset int64) error {
	if !l.syncs.isSynced(offset) {
		if err := l.syncs.syncData(); err != nil {
			return err
		}
	}
	l.mu.Lock()
	marks := l.syncs.watermarks().RaisedTo(checkpoint.Watermarks{StartOffset: offset})
	l.mu.Unlock()
	if err := errors.Join(l.saved.SaveWatermarks(marks), l.dir.Sync()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setStart(offset)
	l.checkpoints.takeSoon()
	return nil
}

func (s *Store) applyRetention() {
	for _, l := range s.openLogs() {
		l.retain()
	}
}

// retain applies retention, unless the log is being compacted or moved.
func (l *Log) retain() {
	l.mu.Lock()
	due := l.expiredSegments() > 0
	l.mu.Unlock()
	if due && l.store.confirmConfig() && l.upkeepMu.TryLock() {
		defer l.upkeepMu.Unlock()
		_ = l.ioError(l.deleteExpired()) // which has logged it
	}
}

// expiredSegments counts the oldest segments that are due to go, which may be all.
func (l *Log) expiredSegments() (count int) {
	nowMs, excessBytes := time.Now().UnixMilli(), int64(-1)
	if l.config.Delete && l.config.RetentionBytes >= 0 {
		excessBytes = segment.SizeOf(l.segments.All) - l.config.RetentionBytes
	}
	for i, s := range l.segments.All {
		isActive, nextOffset := s == l.active(), s.EndOffset
		if !isActive {
			nextOffset = l.segments.All[i+1].BaseOffset
		}
		hidden := nextOffset <= l.startOffset
		tooOld := l.config.Delete && l.config.RetentionMs >= 0 && nowMs-s.LatestMs() > l.config.RetentionMs
		// The start offset must never pass the high watermark.
		if isActive && s.Size == 0 || nextOffset > l.highWatermark() || !hidden && !tooOld && s.Size > excessBytes {
			break
		}
		excessBytes -= s.Size
		count++
	}
	return count
}

// deleteExpired deletes the segments that are due. It needs upkeepMu.
func (l *Log) deleteExpired() error {
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if l.usable() != nil {
		return nil
	}
	l.mu.Lock()
	count := l.expiredSegments()
	if count == len(l.segments.All) {
		err := l.roll(l.end())
		if vfs.IsFull(err) && diskio.IsTransient(err) && l.syncs.anchored {
			// This segment may be what fills the disk. An empty one needs no room, and
			// the producers' snapshot follows as soon as there is some.
			err = l.beginSegment(l.end())
		}
		if diskio.IsTransient(err) {
			count--
		} else if err != nil {
			l.mu.Unlock()
			return err
		}
	}
	expired, delay := slices.Clone(l.segments.All[:count]), milliseconds(l.config.FileDeleteDelayMs)
	start := l.segments.All[count].BaseOffset
	l.mu.Unlock()
	if count == 0 {
		return nil
	}

	// The producers' snapshot at the new start must outlive the batches behind it.
	err := l.checkpoints.take()
	if err == nil {
		err = l.advanceStart(start)
	} else if diskio.IsTransient(err) {
		err = errors.Join(l.syncs.syncData(), l.dir.SyncFile(format.OffsetFile(start, format.SnapshotSuffix)))
		delay = 0
	}
	if diskio.IgnoreFull(err) != nil {
		return err
	}

	l.mu.Lock()
	l.setStart(start)
	l.segments.Replace(slices.Clone(l.segments.All[count:]))
	l.mu.Unlock()
	l.logger().Info().Int("segments", count).Int64("bytes", segment.SizeOf(expired)).Int64("start_offset", start).Msg("deleting old segments")
	for _, s := range expired {
		if err := l.discard(s, delay); err != nil {
			return err
		}
		// With the start unrecorded, only the order keeps a crash from leaving a hole.
		if l.saved.Watermarks.StartOffset < start || delay == 0 {
			if err := l.dir.Sync(); err != nil {
				return err
			}
		}
	}
	return l.checkpoints.take()
}
