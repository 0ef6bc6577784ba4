package storage

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/logstate"
	"github.com/klamm/klamm/storage/internal/segment"
)

// logCore is what the parts of a [Log] share: its locks, its segments and what follows
// from them. A part holds this and not the Log, and so reaches no other part but
// those that it is given.
type logCore struct {
	health
	// truncations counts the times that bytes were cut, and committedTruncations
	// those that reached below the high watermark.
	truncations, committedTruncations atomic.Int64

	// The locks are taken in the order in which they are declared.

	// upkeepMu keeps retention, compaction and moves apart.
	upkeepMu sync.Mutex

	// diskMu is held while syncing, and to remove or replace any segment. An
	// append does not need it.
	diskMu sync.Mutex
	saved  checkpoint.Writer

	// mu guards the rest, and is held across an append's write.
	mu     sync.Mutex
	config Config
	// Once the log is on disk, dir changes only under diskMu as well.
	dir diskio.Dir
	// ownsDir says that dir was made for this log. Until then its path may lead to
	// the directory of another topic, and must not be touched.
	ownsDir bool
	// onDisk says that dir holds the log's files.
	onDisk   bool
	segments segment.List
	state    logstate.State
	// countedProducers is the log's part of its store's sum.
	countedProducers int
	startOffset      int64
	// dirtyOffset is where the next compaction begins to read keys.
	dirtyOffset int64
}

func (l *logCore) offsets() Offsets {
	return Offsets{
		Start:         l.startOffset,
		LastStable:    max(l.startOffset, l.state.Producers.Transactions.LastStableOffset()),
		HighWatermark: l.highWatermark(),
		End:           l.end(),
	}
}

func (l *logCore) active() *segment.Segment { return l.segments.Active() }

func (l *logCore) end() int64 { return l.active().EndOffset }

func (l *logCore) highWatermark() int64 { return l.state.Producers.Transactions.HighWatermark }

func (l *logCore) setStart(offset int64) {
	l.startOffset = max(l.startOffset, offset)
	l.state.Producers.Transactions.SetHighWatermark(max(l.highWatermark(), l.startOffset))
	l.state.Epochs.DropBefore(l.startOffset)
}

func (l *logCore) segmentsVersion() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments.Version
}

// discard deletes the files of a segment that has left the log. As in Kafka they
// linger for file.delete.delay.ms under another name; readers do not need that.
func (l *logCore) discard(s *segment.Segment, delay time.Duration) error {
	s.Retire()
	var lingering []string
	for _, path := range s.Paths() {
		if delay > 0 && l.dir.FS.Rename(path, path+format.DeletedSuffix) == nil {
			lingering = append(lingering, path+format.DeletedSuffix)
		} else if err := l.dir.FS.Remove(path); err != nil {
			return err
		}
	}
	if len(lingering) > 0 {
		l.store.trash.add(delay, lingering...)
	}
	return l.dir.Remove(format.OffsetFile(s.BaseOffset, format.SnapshotSuffix))
}

// retireFiles lets go of every path. Readers keep the files that they hold.
func (l *logCore) retireFiles() {
	l.segments.Retire()
	l.saved.Retire()
}
