package storage

import (
	"context"
	"slices"
	"time"

	"github.com/klamm/klamm/storage/internal/segment"
)

// Found is the result of a lookup by time.
type Found struct {
	Offset, Timestamp int64
	LeaderEpoch       int32
}

// FindTimestamp returns the first record at or after the time.
func (l *Log) FindTimestamp(ctx context.Context, timestamp int64) (found Found, ok bool, err error) {
	err = l.search.consistently(ctx, func() (err error) {
		found, ok, err = l.search.findTimestamp(ctx, timestamp, l.Offsets().Start)
		return err
	})
	return found, ok && err == nil, err
}

// FindMaxTimestamp returns the first record that bears the latest time. Like
// Kafka it goes by whole segments, so the record may lie below the start offset.
func (l *Log) FindMaxTimestamp(ctx context.Context) (found Found, ok bool, err error) {
	err = l.search.consistently(ctx, func() (err error) {
		l.mu.Lock()
		latest := l.segments.MaxTimestamp()
		l.mu.Unlock()
		found, ok, err = l.search.findTimestamp(ctx, max(latest, 0), 0)
		return err
	})
	return found, ok && err == nil, err
}

// SegmentOffsets returns, latest first, the first offset of the newest segment
// whose file was last written at or before the time, and of every older one. The
// log's end counts as a segment that is written now.
func (l *Log) SegmentOffsets(ctx context.Context, timestamp int64) ([]int64, error) {
	l.mu.Lock()
	segments, end := make([]segment.Segment, len(l.segments.All)), l.end()
	for i, s := range l.segments.All {
		segments[i] = *s
	}
	l.mu.Unlock()

	var offsets []int64
	if timestamp >= time.Now().UnixMilli() {
		offsets = append(offsets, end)
	}
	start := l.Offsets().Start
	for _, s := range slices.Backward(segments) {
		if err := l.canceled(ctx); err != nil {
			return nil, err
		}
		if len(offsets) > 0 || s.ModifiedMs() <= timestamp {
			offsets = append(offsets, max(s.BaseOffset, start))
		}
	}
	return slices.Compact(offsets), nil
}
