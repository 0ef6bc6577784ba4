package segment

import (
	"context"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
)

// Match is a record that a lookup by time has found.
type Match struct {
	Offset, Timestamp int64
	LeaderEpoch       int32
}

// FindTimestamp returns the first record from fromOffset on that is at or after the time.
func (s *Segment) FindTimestamp(ctx context.Context, timestamp, fromOffset int64) (Match, bool, error) {
	var last [12]byte
	if _, err := s.indexes[TimeIndex].search(ctx, last[:], func(entry []byte) bool { return format.Int64At(entry, 0) <= timestamp }); err != nil {
		return Match{}, false, err
	}
	indexed := max(fromOffset, s.BaseOffset+int64(format.Int32At(last[:], 8)))
	position, err := s.indexedPosition(ctx, func(lastOffset, _ int64) bool { return lastOffset <= indexed })
	if err != nil {
		return Match{}, false, err
	}
	page := pages.Get().(*[PageBytes + 512]byte)
	defer pages.Put(page)
	batches := NewScanner(ctx, s.Data, s.Data.Path, s.BaseOffset, s.Size, page[:])
	for batches.Position = position; batches.more(); {
		header, err := batches.header()
		if err != nil {
			return Match{}, false, err
		}
		if header.MaxTimestamp() < timestamp || header.LastOffset() < fromOffset {
			batches.skip(header)
			continue
		}
		batch, err := batches.Next()
		if err != nil {
			return Match{}, false, err
		}
		if found, ok := findInBatch(batch, timestamp, fromOffset); ok {
			return found, true, nil
		}
	}
	return Match{}, false, nil
}

func findInBatch(batch protocol.Batch, timestamp, fromOffset int64) (found Match, ok bool) {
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

// ModifiedMs asks the file, since ModifiedNs is brought up to date only by a
// sync. It serves where there is no file yet, or none any more.
func (s *Segment) ModifiedMs() int64 {
	if info, err := s.Data.FS.Stat(s.Data.Path); err == nil {
		return info.Modified.UnixMilli()
	}
	return time.Unix(0, s.ModifiedNs).UnixMilli()
}

// LatestMs returns the time by which retention judges the segment.
func (s *Segment) LatestMs() int64 {
	if s.MaxTimestamp >= 0 {
		return s.MaxTimestamp
	}
	return time.Unix(0, s.ModifiedNs).UnixMilli()
}
