package storage

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/segment"
)

// fitting returns the length of the leading batches that belong in the active segment.
func (l *Log) fitting(batches []byte) (length int) {
	s := l.active()
	if l.cutShort && s.Size > 0 {
		return 0
	}
	// Any batch may add an entry to each index.
	room := s.IndexRoom(l.config.SegmentIndexBytes)
	if s.Size == 0 {
		room = max(room, 1)
	}
	for ; room > 0 && length < len(batches); room-- {
		batch := protocol.Batch(batches[length:])
		size := s.Size + int64(length)
		tooLarge := size > 0 && size+int64(batch.Size()) > l.config.SegmentBytes
		if tooLarge || !s.CanIndex(batch.LastOffset()) || s.Size > 0 && l.tooOld(s, batch) {
			break
		}
		length += batch.Size()
	}
	return length
}

// tooOld measures a segment's age by its records' times where they have any, so
// that replicas agree on it.
func (l *Log) tooOld(s *segment.Segment, next protocol.Batch) bool {
	limitMs := l.config.rollMs()
	if l.config.SegmentJitterMs > 0 {
		limitMs -= int64(l.jitter * float64(min(l.config.SegmentJitterMs, limitMs)))
	}
	if s.FirstTimestamp >= 0 {
		return next.MaxTimestamp() > s.FirstTimestamp && next.MaxTimestamp()-s.FirstTimestamp > limitMs
	}
	return time.Since(s.Created).Milliseconds() > limitMs
}

// createFiles gives a new log its directory. Nothing is synced: until the first
// sync, nothing in it has been promised.
func (l *Log) createFiles() error {
	if err := l.makeDirectory(); err != nil {
		return err
	}
	err := l.saved.Create(l.id.TopicID, l.state.Epochs.Encode())
	if err == nil {
		err = l.active().Create()
	}
	if err != nil {
		// What cannot be removed serves the next attempt, or opens as an empty log.
		l.ownsDir = l.dir.FS.Remove(l.dir.Path) != nil
		return err
	}
	l.onDisk, l.syncs.namesUnsynced = true, true
	return nil
}

// rollFor begins a segment that can take batch.
//
// A segment begins where the one before it ends, so recovery can tell from a gap
// that a power cut took whole batches. The exception is a follower's leap over
// more compacted offsets than an index can span.
func (l *Log) rollFor(batch protocol.Batch) error {
	if batch.LastOffset()-l.end() <= math.MaxInt32 {
		return l.roll(l.end())
	}
	for _, s := range l.segments.From(l.syncs.syncedOffset) {
		if err := s.Data.Sync(); err != nil {
			return err
		}
	}
	if err := l.dir.Sync(); err != nil {
		return err
	}
	return l.roll(batch.BaseOffset())
}

// roll closes the active segment and begins one at baseOffset.
func (l *Log) roll(baseOffset int64) error {
	// With several segments and none of Klamm's own files, the directory would
	// pass for Kafka's, in which only the last segment may be torn.
	if !l.syncs.anchored {
		if err := l.syncs.anchor(); err != nil {
			return err
		}
		l.syncs.anchored = true
	}
	if err := errors.Join(l.active().Seal(), l.checkpoints.snapshot()); err != nil {
		return err
	}
	return l.beginSegment(baseOffset)
}

func (l *Log) beginSegment(baseOffset int64) error {
	next := segment.New(l.dir, baseOffset, "")
	if err := next.Create(); err != nil {
		return err
	}
	l.segments.Add(next)
	l.syncs.namesUnsynced, l.jitter, l.cutShort = true, rand.Float64(), false
	l.checkpoints.takeSoon()
	return nil
}
