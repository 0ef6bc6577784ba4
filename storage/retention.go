package storage

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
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
	if !l.isSynced(offset) {
		if err := l.syncData(); err != nil {
			return err
		}
	}
	l.mu.Lock()
	marks := l.watermarks().raisedTo(watermarks{StartOffset: offset})
	l.mu.Unlock()
	if err := errors.Join(l.saveWatermarks(marks), l.dir.sync()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setStart(offset)
	l.checkpointSoon()
	return nil
}

func (l *Log) setStart(offset int64) {
	l.startOffset = max(l.startOffset, offset)
	l.transactions.setHighWatermark(max(l.highWatermark(), l.startOffset))
	l.epochs.dropBefore(l.startOffset)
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
		excessBytes = sizeOf(l.segments) - l.config.RetentionBytes
	}
	for i, s := range l.segments {
		isActive, nextOffset := s == l.active(), s.EndOffset
		if !isActive {
			nextOffset = l.segments[i+1].BaseOffset
		}
		hidden := nextOffset <= l.startOffset
		tooOld := l.config.Delete && l.config.RetentionMs >= 0 && nowMs-s.latestMs() > l.config.RetentionMs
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
	if count == len(l.segments) {
		err := l.roll(l.end())
		if vfs.IsFull(err) && isPassing(err) && l.anchored {
			// This segment may be what fills the disk. An empty one needs no room, and
			// the producers' snapshot follows as soon as there is some.
			err = l.beginSegment(l.end())
		}
		if isPassing(err) {
			count--
		} else if err != nil {
			l.mu.Unlock()
			return err
		}
	}
	expired, delay := slices.Clone(l.segments[:count]), milliseconds(l.config.FileDeleteDelayMs)
	start := l.segments[count].BaseOffset
	l.mu.Unlock()
	if count == 0 {
		return nil
	}

	// The producers' snapshot at the new start must outlive the batches behind it.
	err := l.checkpoint()
	if err == nil {
		err = l.advanceStart(start)
	} else if isPassing(err) {
		err = errors.Join(l.syncData(), l.dir.syncFile(offsetFile(start, snapshotSuffix)))
		delay = 0
	}
	if ignoreFull(err) != nil {
		return err
	}

	l.mu.Lock()
	l.setStart(start)
	l.setSegments(slices.Clone(l.segments[count:]))
	l.mu.Unlock()
	l.logger().Info().Int("segments", count).Int64("bytes", sizeOf(expired)).Int64("start_offset", start).Msg("deleting old segments")
	for _, s := range expired {
		if err := l.discard(s, delay); err != nil {
			return err
		}
		// With the start unrecorded, only the order keeps a crash from leaving a hole.
		if l.savedWatermarks.StartOffset < start || delay == 0 {
			if err := l.dir.sync(); err != nil {
				return err
			}
		}
	}
	return l.checkpoint()
}

// discard deletes the files of a segment that has left the log. As in Kafka they
// linger for file.delete.delay.ms under another name; readers do not need that.
func (l *Log) discard(s *segment, delay time.Duration) error {
	s.retire()
	var lingering []string
	for _, path := range s.paths() {
		if delay > 0 && l.dir.fs.Rename(path, path+deletedSuffix) == nil {
			lingering = append(lingering, path+deletedSuffix)
		} else if err := l.dir.fs.Remove(path); err != nil {
			return err
		}
	}
	if len(lingering) > 0 {
		l.store.trash.add(delay, lingering...)
	}
	return l.dir.remove(offsetFile(s.BaseOffset, snapshotSuffix))
}
