package storage

import (
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// Log is one partition's log. Its methods may be called from any goroutine,
// and its errors carry Kafka's codes.
type Log struct {
	id    ID
	store *Store
	// refusal is set once the log is closed or offline.
	refusal atomic.Pointer[error]
	// closing is closed to ask long work on the log to give up.
	closing chan struct{}
	// truncations counts the times that bytes were cut, and committedTruncations
	// those that reached below the high watermark.
	truncations, committedTruncations atomic.Int64

	// The locks are taken in the order in which they are declared.

	// upkeepMu keeps retention, compaction and moves apart.
	upkeepMu sync.Mutex

	// diskMu is held while syncing, and to remove or replace any segment. An
	// append does not need it.
	diskMu sync.Mutex
	// These are what the files of the same names hold.
	saved           checkpoint
	savedEpochs     []byte
	savedWatermarks watermarks
	savedAt         time.Time
	watermarksFile  *handle

	// mu guards the rest, and is held across an append's write.
	mu     sync.Mutex
	config Config
	// Once the log is on disk, dir changes only under diskMu as well.
	dir directory
	// ownsDir says that dir was made for this log. Until then its path may lead to
	// the directory of another topic, and must not be touched.
	ownsDir bool
	// onDisk says that dir holds the log's files, and anchored that it would survive a power cut.
	onDisk, anchored bool
	// namesUnsynced says that a segment's name might not survive a power cut.
	namesUnsynced bool
	// segments is never empty, though a new log's only segment has no files.
	segments []*segment
	// layout counts the changes to segments other than appends. A reader that
	// finds it changed looks again.
	layout int64
	ledger
	verifications map[int64]*verification
	boundaries    *boundaries

	startOffset int64
	// syncedOffset is the offset below which everything is synced in the log's own files.
	syncedOffset int64
	durability
	// dirtyOffset is where the next compaction begins to read keys.
	dirtyOffset int64
	// uncompactable says that compaction met records which it cannot read.
	uncompactable bool
	// snapshotOffset is that of the latest producer snapshot, or -1.
	snapshotOffset int64
	// jitter, from 0 to 1, is the share of segment.jitter.ms by which the active
	// segment closes early.
	jitter float64

	flushAlarm, tidyAlarm, checkpointAlarm alarm
}

// Offsets are a log's bounds at one moment, in rising order.
type Offsets struct{ Start, LastStable, HighWatermark, End int64 }

// Offsets returns the log's bounds.
func (l *Log) Offsets() Offsets {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.offsets()
}

func (l *Log) offsets() Offsets {
	return Offsets{
		Start:         l.startOffset,
		LastStable:    max(l.startOffset, l.transactions.lastStableOffset()),
		HighWatermark: l.highWatermark(),
		End:           l.end(),
	}
}

func (l *Log) active() *segment     { return l.segments[len(l.segments)-1] }
func (l *Log) end() int64           { return l.active().EndOffset }
func (l *Log) highWatermark() int64 { return l.transactions.highWatermark }

// SetHighWatermark moves the high watermark, clamped to the log, and returns
// the new bounds. It does no I/O.
func (l *Log) SetHighWatermark(offset int64) Offsets {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset = min(max(offset, l.startOffset), l.end()); offset != l.highWatermark() {
		l.transactions.setHighWatermark(offset)
		l.tidySoon()
	}
	return l.offsets()
}

// Configure applies changed topic settings.
func (l *Log) Configure(config Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.config
	l.config = config.withDefaults()
	if l.config.FlushMs != before.FlushMs {
		l.flushAlarm.stop()
		l.flushInTime()
	}
}

// Usage returns the log's size and its number of segments.
func (l *Log) Usage() (sizeBytes int64, segments int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sizeOf(l.segments), len(l.segments)
}

func sizeOf(segments []*segment) (size int64) {
	for _, s := range segments {
		size += s.Size
	}
	return size
}

// segmentAt returns the number of the last segment that begins at or before
// offset, or else of the first.
func (l *Log) segmentAt(offset int64) int { return segmentAt(l.segments, offset) }

func segmentAt(segments []*segment, offset int64) int {
	return max(0, sort.Search(len(segments), func(i int) bool { return segments[i].BaseOffset > offset })-1)
}

// segmentFrom returns the segment with the first batch that ends at or after
// offset, or nil. Compaction leaves gaps, so that may be a later one than segmentAt.
func (l *Log) segmentFrom(offset int64) *segment {
	for _, s := range l.segments[l.segmentAt(offset):] {
		if s.EndOffset > offset && s.Size > 0 {
			return s
		}
	}
	return nil
}

// setSegments installs a list of segments that is more than the old one grown.
func (l *Log) setSegments(segments []*segment) {
	reached := int64(-1)
	for _, s := range segments {
		reached = max(reached, s.MaxTimestamp)
		s.reachedTimestamp = reached
	}
	l.segments, l.boundaries = segments, nil
	l.layout++
}

// retireFiles lets go of every path. Readers keep the files that they hold.
func (l *Log) retireFiles() {
	for _, s := range l.segments {
		s.retire()
	}
	l.watermarksFile.retire()
	l.layout++
}

// relocate points the log at its files in another directory.
func (l *Log) relocate(dir directory) {
	l.retireFiles()
	l.dir.path, l.dir.journal = dir.path, dir.journal
	l.watermarksFile = l.dir.handle(watermarksFile)
	for _, s := range l.segments {
		s.attach(l.dir, "")
		s.reserved = 0
	}
}

func (l *Log) logger() *zerolog.Logger {
	return new(l.store.logger.With().Stringer("partition", l.id).Logger())
}

// interrupted returns an error once long work on the log should stop.
func (l *Log) interrupted() error {
	if l.isClosing() {
		return l.closedError()
	}
	return l.usable()
}

func (l *Log) isClosing() bool {
	select {
	case <-l.closing:
		return true
	default:
		return false
	}
}

func (l *Log) closedError() error {
	return protocol.Errorf(kerr.NotLeaderForPartition, "log %s is closed", l.id)
}

// close ends the log's use, after making everything durable if save is set.
// The log's slot must be busy.
func (l *Log) close(save bool) error {
	if !l.isClosing() {
		close(l.closing)
	}
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	l.diskMu.Lock()
	defer l.diskMu.Unlock()

	l.mu.Lock()
	var err error
	if failure := l.refusal.Swap(new(l.closedError())); failure != nil {
		err = *failure
	}
	save = save && err == nil && l.onDisk
	if save {
		err = l.active().seal()
	}
	l.flushAlarm.stop()
	l.tidyAlarm.stop()
	l.checkpointAlarm.stop()
	l.mu.Unlock()

	if save && err == nil {
		// The checkpoint only shortens the next start, so a full disk may go without.
		if err = l.checkpoint(); isPassing(err) {
			err = l.syncData()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retireFiles()
	return err
}
