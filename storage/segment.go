package storage

import (
	"errors"
	"math"
	"time"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// summary is all that a log needs to know of a segment without opening it.
// Checkpoints store it field by field.
type summary struct {
	BaseOffset, EndOffset int64
	Size                  int64
	// FirstTimestamp is the latest time in the first batch that has one, or -1.
	FirstTimestamp int64
	// MaxTimestamp is first reached in the batch that ends with MaxTimestampOffset.
	MaxTimestamp, MaxTimestampOffset int64
	// These repeat the last entries of the three indexes.
	IndexedPosition, IndexedTimestamp, LastAbortOffset int64
	// ModifiedNs is the time on the file, in nanoseconds since 1970.
	ModifiedNs int64
}

// segment is a file of batches and its indexes. The log's lock guards it; since
// a segment only grows, a reader takes a copy and lets go of the lock.
type segment struct {
	summary
	data    *handle
	indexes [indexKinds]index

	// reachedTimestamp is the latest time in this segment or any before it. Unlike
	// MaxTimestamp it never falls from one segment to the next, so it can be searched.
	reachedTimestamp int64
	created          time.Time
	// reserved is the position up to which blocks have been allocated ahead.
	reserved int64
	// changed says that the last checkpoint does not describe the segment.
	changed bool
	// verified says that the index files are known to match their checksums.
	verified bool
}

// segment describes an empty segment, whose files bear a further suffix if it
// is not yet part of the log. It touches no file.
func (d directory) segment(baseOffset int64, stage string) *segment {
	s := &segment{
		summary: summary{
			BaseOffset: baseOffset, EndOffset: baseOffset,
			FirstTimestamp: -1, MaxTimestamp: -1, IndexedTimestamp: -1, LastAbortOffset: -1,
		},
		created: time.Now(), changed: true, verified: true,
	}
	s.ModifiedNs = s.created.UnixNano()
	s.attach(d, stage)
	return s
}

// attach points the segment at its files in d.
func (s *segment) attach(d directory, stage string) {
	name := offsetFile(s.BaseOffset, "")
	s.data = d.handle(name + logSuffix + stage)
	for kind := range s.indexes {
		s.indexes[kind].file = d.handle(name + indexSuffixes[kind] + stage)
		s.indexes[kind].width = indexWidths[kind]
	}
}

// retire ends the use of the segment's paths.
func (s *segment) retire() {
	s.data.retire()
	for kind := range s.indexes {
		s.indexes[kind].file.retire()
	}
}

// paths lists the segment's files, of which the indexes need not exist.
func (s *segment) paths() []string {
	return []string{s.data.path, s.indexes[offsetIndex].file.path, s.indexes[timeIndex].file.path, s.indexes[abortIndex].file.path}
}

// create makes the files of a new segment. The data file comes last, so that a
// failure leaves no segment behind.
func (s *segment) create() error {
	if err := s.emptyIndexFiles(); err != nil {
		return err
	}
	return vfs.WriteFile(s.data.fs, s.data.path, nil)
}

// emptyIndexFiles leaves the files as Kafka has them for a new segment: the
// transaction index appears only with its first entry.
func (s *segment) emptyIndexFiles() error {
	fs := s.data.fs
	return errors.Join(
		vfs.WriteFile(fs, s.indexes[offsetIndex].file.path, nil),
		vfs.WriteFile(fs, s.indexes[timeIndex].file.path, nil),
		fs.Remove(s.indexes[abortIndex].file.path),
	)
}

func (s *segment) remove() error {
	s.retire()
	for _, path := range s.paths() {
		if err := s.data.fs.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// Allocating ahead pays only for large writes. A segment reserves no more than it
// already holds, so that many quiet partitions do not fill a disk with nothing.
const (
	minReservingWrite = 32 << 10
	maxReservation    = 16 << 20
)

// write puts batches at the end of the file, or leaves the file as it was.
// They are part of the segment once each has been tracked.
func (s *segment) write(batches []byte, segmentBytes int64) error {
	file, err := s.data.acquire()
	if err != nil {
		return err
	}
	defer s.data.release()
	if end := s.Size + int64(len(batches)); len(batches) >= minReservingWrite && end > s.reserved {
		s.reserved = max(end, min(end+min(s.Size, maxReservation), segmentBytes))
		file.Reserve(s.Size, s.reserved-s.Size)
	}
	if _, err = file.WriteAt(batches, s.Size); err != nil {
		s.reserved, s.changed = 0, true
		return errors.Join(err, syncFailure(file.Truncate(s.Size)))
	}
	return nil
}

// extend accounts for a batch that lies at the end of the file.
func (s *segment) extend(batch protocol.Batch, indexIntervalBytes int) {
	lastOffset, timestamp := batch.LastOffset(), batch.MaxTimestamp()
	if s.FirstTimestamp < 0 {
		s.FirstTimestamp = max(timestamp, -1)
	}
	if timestamp > s.MaxTimestamp {
		s.MaxTimestamp, s.MaxTimestampOffset = timestamp, lastOffset
		s.reachedTimestamp = max(s.reachedTimestamp, timestamp)
	}
	if s.Size-s.IndexedPosition > int64(indexIntervalBytes) {
		offsets := &s.indexes[offsetIndex]
		offsets.pending = appendInt32(appendInt32(offsets.pending, int32(lastOffset-s.BaseOffset)), int32(s.Size))
		s.IndexedPosition = s.Size
		s.indexMaxTimestamp()
	}
	s.Size += int64(len(batch))
	s.EndOffset = lastOffset + 1
	s.changed = true
}

func (s *segment) indexMaxTimestamp() {
	if s.MaxTimestamp > s.IndexedTimestamp {
		times := &s.indexes[timeIndex]
		times.pending = appendInt32(appendInt64(times.pending, s.MaxTimestamp), int32(s.MaxTimestampOffset-s.BaseOffset))
		s.IndexedTimestamp, s.changed = s.MaxTimestamp, true
	}
}

// flushIndexes writes out each index that has at least so many bytes pending.
func (s *segment) flushIndexes(pendingBytes int) error {
	for kind := range s.indexes {
		if x := &s.indexes[kind]; len(x.pending) >= pendingBytes {
			if err := x.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// seal readies a segment for a time without appends. Kafka takes a closed
// segment's latest time from the last entry of its time index.
func (s *segment) seal() error {
	s.indexMaxTimestamp()
	if s.reserved > s.Size {
		if err := s.data.truncate(s.Size); err != nil {
			return err
		}
		s.reserved, s.changed = 0, true
	}
	return ignoreFull(s.flushIndexes(0))
}

// sync makes the data and the stored index entries durable, and notes the time
// on the file.
func (s *segment) sync() error {
	if err := s.data.sync(); err != nil {
		return err
	}
	for kind := range s.indexes {
		if x := &s.indexes[kind]; x.Stored > 0 {
			if err := ignoreMissing(x.file.sync()); err != nil {
				return err
			}
		}
	}
	info, err := s.data.fs.Stat(s.data.path)
	if err == nil {
		s.ModifiedNs = info.Modified.UnixNano()
	}
	return err
}

// canIndex reports whether an index entry has the bits for an offset.
func (s *segment) canIndex(offset int64) bool { return offset-s.BaseOffset <= math.MaxInt32 }

// indexRoom returns how many more entries both indexes can take within
// segment.index.bytes. The time index keeps room for the one that seal adds.
func (s *segment) indexRoom(limitBytes int) int {
	offsets, times := &s.indexes[offsetIndex], &s.indexes[timeIndex]
	return min((limitBytes-int(offsets.storedBytes())-len(offsets.pending))/offsets.width,
		(limitBytes-int(times.storedBytes())-len(times.pending))/times.width-1)
}

// latestMs returns the time by which retention judges the segment.
func (s *segment) latestMs() int64 {
	if s.MaxTimestamp >= 0 {
		return s.MaxTimestamp
	}
	return time.Unix(0, s.ModifiedNs).UnixMilli()
}
