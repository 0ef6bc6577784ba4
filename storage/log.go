package storage

import (
	"math/rand/v2"
	"time"

	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Log is one partition's log. Its methods may be called from any goroutine,
// and its errors carry Kafka's codes.
type Log struct {
	logCore
	syncs       durability
	checkpoints checkpointer
	cleaner     cleaner
	search      searcher
	checked     lastCheck
	// jitter, from 0 to 1, is the share of segment.jitter.ms by which the active
	// segment closes early. mu guards it.
	jitter float64
	// cutShort says that the active segment has been truncated, and takes no more: see [Range.File]. mu guards it.
	cutShort bool
}

// newLog returns an empty log. It touches no file.
func newLog(s *Store, id ID, config Config, dir diskio.Dir, onDisk bool) *Log {
	l := &Log{jitter: rand.Float64()}
	core := &l.logCore
	l.id, l.store, l.closing, l.noteDamage = id, s, make(chan struct{}), l.markDamaged
	dir.Failure = &diskio.FirstFailure{Notify: func(err error) { _ = l.fail(err) }} // which logs it
	l.config, l.dir, l.ownsDir, l.onDisk = config.withDefaults(), dir, onDisk, onDisk
	l.saved.Attach(dir)
	l.saved.SavedAt = time.Now()
	l.segments.Replace([]*segment.Segment{segment.New(dir, 0, "")})
	l.syncs.log, l.syncs.journal = core, s.journalOf(dir)
	l.checkpoints = checkpointer{log: core, syncs: &l.syncs, snapshotOffset: -1}
	l.search = searcher{log: core, rebuildIndex: l.rebuildIndex}
	l.cleaner = cleaner{log: core, checkpoints: &l.checkpoints, search: &l.search}
	return l
}

// Offsets are a log's bounds at one moment, in rising order.
type Offsets struct{ Start, LastStable, HighWatermark, End int64 }

// Offsets returns the log's bounds.
func (l *Log) Offsets() Offsets {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.offsets()
}

// SetHighWatermark moves the high watermark, clamped to the log, and returns
// the new bounds. It does no I/O.
func (l *Log) SetHighWatermark(offset int64) Offsets {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset = min(max(offset, l.startOffset), l.end()); offset != l.highWatermark() {
		l.state.Producers.Transactions.SetHighWatermark(offset)
		l.checkpoints.tidySoon()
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
		l.syncs.flushAlarm.stop()
		l.syncs.flushInTime()
	}
}

// Usage returns the log's size and its number of segments.
func (l *Log) Usage() (sizeBytes int64, segments int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return segment.SizeOf(l.segments.All), len(l.segments.All)
}

// relocate points the log at its files in another directory.
func (l *Log) relocate(dir diskio.Dir) {
	l.retireFiles()
	l.dir.Path, l.syncs.journal = dir.Path, l.store.journalOf(dir)
	l.saved.Attach(l.dir)
	l.segments.Attach(l.dir)
}
