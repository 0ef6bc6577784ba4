package storage

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/klamm/klamm/protocol"
)

// Found is the result of a lookup by time.
type Found struct {
	Offset, Timestamp int64
	LeaderEpoch       int32
}

// FindTimestamp returns the first record at or after the time.
func (l *Log) FindTimestamp(ctx context.Context, timestamp int64) (found Found, ok bool, err error) {
	err = l.lookUp(ctx, func() (err error) {
		found, ok, err = l.findTimestamp(timestamp, l.Offsets().Start)
		return err
	})
	return found, ok && err == nil, err
}

// FindMaxTimestamp returns the first record that bears the latest time. Like
// Kafka it goes by whole segments, so the record may lie below the start offset.
func (l *Log) FindMaxTimestamp(ctx context.Context) (found Found, ok bool, err error) {
	err = l.lookUp(ctx, func() (err error) {
		l.mu.Lock()
		latest := l.active().reachedTimestamp
		l.mu.Unlock()
		found, ok, err = l.findTimestamp(max(latest, 0), 0)
		return err
	})
	return found, ok && err == nil, err
}

// SegmentOffsets returns, latest first, the first offset of the newest segment
// whose file was last written at or before the time, and of every older one. The
// log's end counts as a segment that is written now.
func (l *Log) SegmentOffsets(ctx context.Context, timestamp int64) ([]int64, error) {
	l.mu.Lock()
	segments, end := make([]segment, len(l.segments)), l.end()
	for i, s := range l.segments {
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
		if len(offsets) > 0 || s.modifiedMs() <= timestamp {
			offsets = append(offsets, max(s.BaseOffset, start))
		}
	}
	return slices.Compact(offsets), nil
}

// modifiedMs asks the file, since ModifiedNs is brought up to date only by a
// sync. It serves where there is no file yet, or none any more.
func (s *segment) modifiedMs() int64 {
	if info, err := s.data.fs.Stat(s.data.path); err == nil {
		return info.Modified.UnixMilli()
	}
	return time.Unix(0, s.ModifiedNs).UnixMilli()
}

func (l *Log) findTimestamp(timestamp, fromOffset int64) (Found, bool, error) {
	for {
		s, ok := l.nextReaching(timestamp, fromOffset)
		if !ok {
			return Found{}, false, nil
		}
		if err := l.verify(&s); err != nil {
			return Found{}, false, err
		}
		if found, ok, err := s.findTimestamp(timestamp, fromOffset); ok || err != nil {
			return found, ok, err
		}
		// The segment's late records have been deleted or compacted away.
		fromOffset = s.EndOffset
	}
}

// nextReaching returns a copy of the first segment with offsets from fromOffset
// on and a time at or after timestamp.
func (l *Log) nextReaching(timestamp, fromOffset int64) (segment, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].reachedTimestamp >= timestamp })
	for _, s := range l.segments[max(first, l.segmentAt(fromOffset)):] {
		if s.MaxTimestamp >= timestamp && s.EndOffset > fromOffset {
			return *s, true
		}
	}
	return segment{}, false
}

func (s *segment) findTimestamp(timestamp, fromOffset int64) (Found, bool, error) {
	var last [12]byte
	if _, err := s.indexes[timeIndex].search(last[:], func(entry []byte) bool { return int64At(entry, 0) <= timestamp }); err != nil {
		return Found{}, false, err
	}
	indexed := max(fromOffset, s.BaseOffset+int64(int32At(last[:], 8)))
	position, err := s.indexedPosition(func(lastOffset, _ int64) bool { return lastOffset <= indexed })
	if err != nil {
		return Found{}, false, err
	}
	page := pages.Get().(*[pageBytes + 512]byte)
	defer pages.Put(page)
	batches := newScanner(s.data, s.data.path, s.BaseOffset, s.Size, page[:])
	for batches.position = position; batches.more(); {
		header, err := batches.header()
		if err != nil {
			return Found{}, false, err
		}
		if header.MaxTimestamp() < timestamp || header.LastOffset() < fromOffset {
			batches.skip(header)
			continue
		}
		batch, err := batches.next()
		if err != nil {
			return Found{}, false, err
		}
		if found, ok := findInBatch(batch, timestamp, fromOffset); ok {
			return found, true, nil
		}
	}
	return Found{}, false, nil
}

func findInBatch(batch protocol.Batch, timestamp, fromOffset int64) (found Found, ok bool) {
	found.LeaderEpoch = batch.LeaderEpoch()
	records := batch.Skim()
	for record := records.Next(); record != nil; record = records.Next() {
		if ok = record.Timestamp >= timestamp && record.Offset >= fromOffset; ok {
			found.Offset, found.Timestamp = record.Offset, record.Timestamp
			break
		}
	}
	if err := records.Close(); err != nil && !ok {
		// The CRC held, so the producer sent it thus. The header is all there is to go by.
		found.Offset, found.Timestamp, ok = max(batch.BaseOffset(), fromOffset), batch.MaxTimestamp(), true
	}
	return found, ok
}
