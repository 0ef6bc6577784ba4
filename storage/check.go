package storage

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Damage returns what is wrong with a log's files if that is the cause of err, and otherwise nil.
func Damage(err error) error {
	if damage, ok := errors.AsType[*diskio.DamageError](err); ok {
		return damage
	}
	return nil
}

// Check reads the log as it is now, past the page cache, and returns the first damage or
// other failure. It rebuilds a damaged index, and leaves a log with damaged batches in
// service. pace is told of each batch's size, and may wait or end the check.
func (l *Log) Check(ctx context.Context, pace func(bytes int) error) error {
	for offset, end := int64(0), l.Offsets().End; offset < end; {
		l.mu.Lock()
		var s segment.Segment
		if holding := l.segments.Holding(offset); holding != nil {
			s = *holding
		}
		l.mu.Unlock()
		if err := l.interrupted(); err != nil || s.Data == nil {
			return err
		}
		err := l.checkUncached(ctx, &s, pace)
		// A segment that has been compacted, cut or deleted meanwhile says nothing of the log.
		l.mu.Lock()
		replaced := s.Data.IsRetired()
		l.mu.Unlock()
		if err != nil && !replaced {
			return err
		}
		if !errors.Is(err, errIndexRebuilt) {
			offset = s.EndOffset
		}
	}
	return nil
}

func (l *Log) checkUncached(ctx context.Context, s *segment.Segment, pace func(bytes int) error) error {
	file, err := vfs.OpenUncached(s.Data.FS, s.Data.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing was written
	err = s.EachBatchIn(ctx, file, func(batch protocol.Batch) error {
		if s.Data.IsRetired() {
			return diskio.ErrRetired // an open file would keep its room on the disk
		}
		return pace(len(batch))
	})
	if err != nil {
		return err
	}
	return l.checkIndexes(ctx, s)
}

var errIndexRebuilt = errors.New("an index of the segment was rebuilt")

// checkIndexes verifies the indexes of a reader's copy of a segment, whether or not that has been done before.
func (l *Log) checkIndexes(ctx context.Context, s *segment.Segment) error {
	damaged, err := s.DamagedIndex(ctx)
	if err != nil || damaged == nil {
		return err
	}
	if err := l.rebuildIndex(damaged); err != nil {
		return err
	}
	return errIndexRebuilt
}

// Fail takes the log offline for what [Log.Check] has found.
func (l *Log) Fail(cause error) { _ = l.fail(cause) }

// markDamaged has the next recovery read the whole log, so that a restart does not
// hide what was found.
func (l *Log) markDamaged(cause error) {
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if l.isClosing() {
		return
	}
	if err := errors.Join(l.dir.Write(format.DamagedFile, []byte(cause.Error()+"\n")), l.dir.Sync()); err != nil {
		l.logger().Warn().Err(err).Msg("cannot mark the log as damaged; the next start may not notice")
	}
}

// recheckBytesPerSecond bounds what the reads of one log spend on checking whole segments.
const recheckBytesPerSecond = 1 << 20

// lastCheck remembers the segment that a read has last had checked as a whole.
type lastCheck struct {
	mu    sync.Mutex
	data  *diskio.Handle
	until time.Time
}

// Most reads that are checked are small, and the rest about as large as a batch may be by default.
const smallCheckBytes, largeCheckBytes = 64 << 10, 1<<20 + 4<<10

var (
	smallCheckBuffers = sync.Pool{New: func() any { return new(make([]byte, smallCheckBytes)) }}
	largeCheckBuffers = sync.Pool{New: func() any { return new(make([]byte, largeCheckBytes)) }}
)

// check reads the batches that were located. A CRC does not cover a batch's offset and
// leader epoch, so those are held against their neighbours and the log's history. If they
// do not follow, as after compaction, the segment's header sum decides.
func (r *reading) check(ctx context.Context) error {
	l, s := r.log, &r.segment
	buffers := &smallCheckBuffers
	if r.to.Position-r.from.Position > smallCheckBytes {
		buffers = &largeCheckBuffers
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	batches := segment.NewScanner(ctx, s.Data, s.Data.Path, s.BaseOffset, max(r.from.Position, r.to.Position), *buffer)
	batches.Position = r.from.Position

	next, regular := r.Offset, true
	var epoch int32
	epochEnd := int64(-1)
	err := batches.Each(func(batch protocol.Batch) error {
		if next >= epochEnd {
			epoch = l.EpochAt(next)
			_, epochEnd = l.EpochEnd(epoch)
		}
		if next == r.Offset {
			next = min(next, batch.BaseOffset()) // a read may begin within a batch
		}
		regular = regular && batch.BaseOffset() == next && batch.LeaderEpoch() == epoch
		next = batch.LastOffset() + 1
		return nil
	})
	switch {
	case diskio.IsDamage(err):
		// A damaged index can lead into the middle of a sound batch.
		return cmp.Or(l.checkIndexes(ctx, s), err)
	case err != nil, regular && next == r.to.Offset && (next > r.Offset || r.MaxBytes <= 0 || !r.MinOneBatch):
		return err
	}
	// A follower may give up on so long a read. Its next one then finds the work done.
	return l.checkSegment(context.WithoutCancel(ctx), s)
}

// checkSegment reads all of a reader's copy of a segment, unless that has just been done.
func (l *Log) checkSegment(ctx context.Context, s *segment.Segment) error {
	c := &l.checked
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.data == s.Data && time.Now().Before(c.until) {
		return nil
	}
	if err := l.checkIndexes(ctx, s); err != nil {
		return err
	}
	if err := s.EachBatch(ctx, func(protocol.Batch) error { return l.usable() }); err != nil {
		return err
	}
	c.data, c.until = s.Data, time.Now().Add(time.Duration(s.Size/recheckBytesPerSecond)*time.Second)
	return nil
}
