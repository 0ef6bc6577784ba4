package segment

import (
	"errors"
	"math"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// Summary is all that a log needs to know of a segment without opening it.
// Checkpoints store it field by field.
type Summary struct {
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

// Segment is a file of batches and its indexes. The log's lock guards it; since
// a segment only grows, a reader takes a copy and lets go of the lock.
type Segment struct {
	Summary
	Data    *diskio.Handle
	indexes [indexKinds]index
	// HeaderSum covers the fields of its batches that their own CRCs do not.
	HeaderSum HeaderSum

	// reachedTimestamp is the latest time in this segment or any before it. Unlike
	// MaxTimestamp it never falls from one segment to the next, so it can be searched.
	reachedTimestamp int64
	Created          time.Time
	// reserved is the position up to which blocks have been allocated ahead.
	reserved int64
	// Changed says that the last checkpoint does not describe the segment.
	Changed bool
	// Verified says that the index files are known to match their checksums.
	Verified bool
}

// New describes an empty segment, whose files bear a further suffix if it
// is not yet part of the log. It touches no file.
func New(d diskio.Dir, baseOffset int64, stage string) *Segment {
	s := &Segment{
		Summary: Summary{
			BaseOffset: baseOffset, EndOffset: baseOffset,
			FirstTimestamp: -1, MaxTimestamp: -1, IndexedTimestamp: -1, LastAbortOffset: -1,
		},
		Created: time.Now(), Changed: true, Verified: true,
	}
	s.ModifiedNs = s.Created.UnixNano()
	s.Attach(d, stage)
	return s
}

// Attach points the segment at its files in d.
func (s *Segment) Attach(d diskio.Dir, stage string) {
	name := format.OffsetFile(s.BaseOffset, "")
	s.Data = d.Handle(name + format.LogSuffix + stage)
	for kind := range s.indexes {
		s.indexes[kind].file = d.Handle(name + IndexSuffixes[kind] + stage)
		s.indexes[kind].width = IndexWidths[kind]
	}
}

// Retire ends the use of the segment's paths.
func (s *Segment) Retire() {
	s.Data.Retire()
	for kind := range s.indexes {
		s.indexes[kind].file.Retire()
	}
}

// Paths lists the segment's files, of which the indexes need not exist.
func (s *Segment) Paths() []string {
	return []string{s.Data.Path, s.indexes[OffsetIndex].file.Path, s.indexes[TimeIndex].file.Path, s.indexes[AbortIndex].file.Path}
}

// Create makes the files of a new segment. The data file comes last, so that a
// failure leaves no segment behind.
func (s *Segment) Create() error {
	if err := s.EmptyIndexFiles(); err != nil {
		return err
	}
	return vfs.WriteFile(s.Data.FS, s.Data.Path, nil)
}

// EmptyIndexFiles leaves the files as Kafka has them for a new segment: the
// transaction index appears only with its first entry.
func (s *Segment) EmptyIndexFiles() error {
	fs := s.Data.FS
	return errors.Join(
		vfs.WriteFile(fs, s.indexes[OffsetIndex].file.Path, nil),
		vfs.WriteFile(fs, s.indexes[TimeIndex].file.Path, nil),
		fs.Remove(s.indexes[AbortIndex].file.Path),
	)
}

// Remove retires the segment and deletes its files.
func (s *Segment) Remove() error {
	s.Retire()
	for _, path := range s.Paths() {
		if err := s.Data.FS.Remove(path); err != nil {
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

// Write puts batches at the end of the file, or leaves the file as it was.
// They are part of the segment once each has been tracked.
func (s *Segment) Write(batches []byte, segmentBytes int64) error {
	file, err := s.Data.Acquire()
	if err != nil {
		return err
	}
	defer s.Data.Release()
	if end := s.Size + int64(len(batches)); len(batches) >= minReservingWrite && end > s.reserved {
		s.reserved = max(end, min(end+min(s.Size, maxReservation), segmentBytes))
		file.Reserve(s.Size, s.reserved-s.Size)
	}
	if _, err = file.WriteAt(batches, s.Size); err != nil {
		s.reserved, s.Changed = 0, true
		return errors.Join(err, diskio.SyncFailure(file.Truncate(s.Size)))
	}
	return nil
}

// Extend accounts for a batch that lies at the end of the file.
func (s *Segment) Extend(batch protocol.Batch, indexIntervalBytes int) {
	lastOffset, timestamp := batch.LastOffset(), batch.MaxTimestamp()
	if s.FirstTimestamp < 0 {
		s.FirstTimestamp = max(timestamp, -1)
	}
	if timestamp > s.MaxTimestamp {
		s.MaxTimestamp, s.MaxTimestampOffset = timestamp, lastOffset
		s.reachedTimestamp = max(s.reachedTimestamp, timestamp)
	}
	if s.Size-s.IndexedPosition > int64(indexIntervalBytes) {
		offsets := &s.indexes[OffsetIndex]
		offsets.pending = kbin.AppendInt32(kbin.AppendInt32(offsets.pending, int32(lastOffset-s.BaseOffset)), int32(s.Size))
		s.IndexedPosition = s.Size
		s.indexMaxTimestamp()
	}
	s.HeaderSum = s.HeaderSum.With(batch, s.Size)
	s.Size += int64(len(batch))
	s.EndOffset = lastOffset + 1
	s.Changed = true
}

func (s *Segment) indexMaxTimestamp() {
	if s.MaxTimestamp > s.IndexedTimestamp {
		times := &s.indexes[TimeIndex]
		times.pending = kbin.AppendInt32(kbin.AppendInt64(times.pending, s.MaxTimestamp), int32(s.MaxTimestampOffset-s.BaseOffset))
		s.IndexedTimestamp, s.Changed = s.MaxTimestamp, true
	}
}

// FlushIndexes writes out each index that has at least so many bytes pending.
func (s *Segment) FlushIndexes(pendingBytes int) error {
	for kind := range s.indexes {
		if x := &s.indexes[kind]; len(x.pending) >= pendingBytes {
			if err := x.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// HasReserve reports whether blocks are allocated past the end, which [Segment.Seal] gives back.
func (s *Segment) HasReserve() bool { return s.reserved > s.Size }

// Seal readies a segment for a time without appends. Kafka takes a closed
// segment's latest time from the last entry of its time index.
func (s *Segment) Seal() error {
	s.indexMaxTimestamp()
	if s.HasReserve() {
		if err := s.Data.Truncate(s.Size); err != nil {
			return err
		}
		s.reserved, s.Changed = 0, true
	}
	return diskio.IgnoreFull(s.FlushIndexes(0))
}

// Sync makes the data and the stored index entries durable, and notes the time
// on the file.
func (s *Segment) Sync() error {
	if err := s.Data.Sync(); err != nil {
		return err
	}
	for kind := range s.indexes {
		if x := &s.indexes[kind]; x.Stored > 0 {
			if err := diskio.IgnoreMissing(x.file.Sync()); err != nil {
				return err
			}
		}
	}
	return s.NoteModified()
}

// NoteModified notes the time on the file.
func (s *Segment) NoteModified() error {
	info, err := s.Data.FS.Stat(s.Data.Path)
	if err == nil {
		s.ModifiedNs = info.Modified.UnixNano()
	}
	return err
}

// CanIndex reports whether an index entry has the bits for an offset.
func (s *Segment) CanIndex(offset int64) bool { return offset-s.BaseOffset <= math.MaxInt32 }

// IndexRoom returns how many more entries both indexes can take within
// segment.index.bytes. The time index keeps room for the one that seal adds.
func (s *Segment) IndexRoom(limitBytes int) int {
	offsets, times := &s.indexes[OffsetIndex], &s.indexes[TimeIndex]
	return min((limitBytes-int(offsets.storedBytes())-len(offsets.pending))/offsets.width,
		(limitBytes-int(times.storedBytes())-len(times.pending))/times.width-1)
}

// IndexBytes returns the sizes of the offset and time indexes, with what is pending.
func (s *Segment) IndexBytes() (offsets, times int) {
	return s.indexes[OffsetIndex].entries() * IndexWidths[OffsetIndex], s.indexes[TimeIndex].entries() * IndexWidths[TimeIndex]
}

// FileSizes yields the name of each file that holds anything of the segment, and how much.
func (s *Segment) FileSizes(yield func(name string, size int64) bool) {
	if !yield(filepath.Base(s.Data.Path), s.Size) {
		return
	}
	for kind := range s.indexes {
		if x := &s.indexes[kind]; x.Stored > 0 && !yield(filepath.Base(x.file.Path), x.storedBytes()) {
			return
		}
	}
}
