package storage

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/compaction"
)

// cleaner decides when a log is compacted, and runs the rounds. The log's mu guards it.
type cleaner struct {
	log         *logCore
	checkpoints *checkpointer
	search      *searcher
	// uncompactable says that compaction met records which it cannot read.
	uncompactable bool
	// diskFull has rounds do without scratch files until one has read all dirty keys. upkeepMu guards it.
	diskFull bool
	// pausedUntil is when a pause ends, and swaps counts the times that segments were replaced.
	pausedUntil time.Time
	swaps       int64
}

// dirtyRange says how much a log would gain from compaction.
type dirtyRange struct {
	cleaner *cleaner
	// The dirty offsets, whose keys no round has read, run from from up to to.
	from, to int64
	// ratio is the dirty share of the bytes below to.
	ratio float64
	due   bool
}

// compactLogs compacts, dirtiest first, until no log is due or none gets further.
func (s *Store) compactLogs() {
	for progress := true; progress && !s.options.Load().DisableCleaner; {
		var due []dirtyRange
		for _, l := range s.openLogs() {
			l.mu.Lock()
			d, compacted := l.cleaner.dirtyRange(), l.config.Compact
			l.mu.Unlock()
			// As in Kafka, the cleaner also sees to the retention of compacted logs. One
			// that is always due would never be free when the retention check comes by.
			if compacted {
				l.retain()
			}
			if d.due {
				due = append(due, d)
			}
		}
		slices.SortFunc(due, func(a, b dirtyRange) int { return cmp.Compare(b.ratio, a.ratio) })
		progress = s.compactAll(due)
	}
}

// maxCleanerThreads bounds the open files and the buffers of the rounds that run at once.
const maxCleanerThreads = 32

// compactAll gives each log a round, in order and on as many goroutines as the options
// allow. It reports whether any round was completed.
func (s *Store) compactAll(due []dirtyRange) bool {
	threads := min(s.options.Load().CleanerThreads, maxCleanerThreads, len(due))
	s.cleanerThreads.Add(int64(threads))
	var next atomic.Int64
	var progress atomic.Bool
	var running sync.WaitGroup
	for range threads {
		running.Go(func() {
			defer s.cleanerThreads.Add(-1)
			for at := next.Add(1) - 1; at < int64(len(due)); at = next.Add(1) - 1 {
				if s.confirmConfig() && due[at].cleaner.compact() {
					progress.Store(true)
				}
			}
		})
	}
	running.Wait()
	return progress.Load()
}

// cleanerShares is how many ways the cleaner's memory and bytes per second are divided. It
// only falls while rounds are under way, so their parts never add up to more than the whole.
func (s *Store) cleanerShares() int64 { return max(s.cleanerThreads.Load(), 1) }

func (s *Store) roundBufferBytes() int64 {
	return s.options.Load().CleanerBufferBytes / s.cleanerShares()
}

// dirtyRange finds what may be compacted: closed segments, wholly below the last
// stable offset and older than min.compaction.lag.ms.
func (c *cleaner) dirtyRange() dirtyRange {
	l := c.log
	if !l.config.Compact || c.uncompactable || time.Now().Before(c.pausedUntil) {
		return dirtyRange{}
	}
	d := dirtyRange{cleaner: c, from: max(l.dirtyOffset, l.startOffset)}
	nowMs := time.Now().UnixMilli()
	var cleanBytes, dirtyBytes int64
	overdue := false
	for _, s := range l.segments.All[:l.segments.NumberAt(l.offsets().LastStable)] {
		if s.EndOffset <= d.from {
			cleanBytes += s.Size
			continue
		}
		if l.config.MinCompactionLagMs > 0 && nowMs-s.LatestMs() < l.config.MinCompactionLagMs {
			break
		}
		dirtyBytes, d.to = dirtyBytes+s.Size, s.EndOffset
		overdue = overdue || s.FirstTimestamp > 0 && nowMs-s.FirstTimestamp > l.config.MaxCompactionLagMs
	}
	if dirtyBytes > 0 {
		d.ratio = float64(dirtyBytes) / float64(cleanBytes+dirtyBytes)
		d.due = overdue || d.ratio > l.config.MinCleanableDirtyRatio
	}
	return d
}

// compact runs one round if the log is due, and reports whether it did.
func (c *cleaner) compact() bool {
	l := c.log
	if !l.upkeepMu.TryLock() {
		return false
	}
	defer l.upkeepMu.Unlock()
	r, target := c.beginRound()
	if r == nil {
		return false
	}
	done, err := r.Run()
	c.diskFull = vfs.IsFull(err) || c.diskFull && done.Partial
	if err == nil {
		l.logger().Info().Int64("end_offset", done.EndOffset).Int64("bytes_before", done.BytesBefore).Int64("bytes_after", done.BytesAfter).Msg("compacted log")
		err = target.finish(done.EndOffset)
	}
	switch {
	case err == nil:
		return true
	case errors.Is(err, compaction.ErrUnreadable):
		l.logger().Error().Err(err).Msg("the log is served, but not compacted until the next start")
		l.mu.Lock()
		c.uncompactable = true
		l.mu.Unlock()
	case target.proceed() == nil:
		_ = l.ioError(err) // which has logged it
	}
	return false
}

func (c *cleaner) beginRound() (*compaction.Round, *cleaning) {
	l := c.log
	l.mu.Lock()
	defer l.mu.Unlock()
	d := c.dirtyRange()
	if !d.due || l.interrupted() != nil {
		return nil, nil
	}
	work := compaction.Plan{
		Dir: l.dir, DirtyFrom: d.from, DirtyTo: d.to, BufferBytes: l.store.roundBufferBytes(),
		NoScratch: c.diskFull, SegmentBytes: l.config.SegmentBytes, DeleteRetentionMs: l.config.DeleteRetentionMs,
		SegmentIndexBytes: l.config.SegmentIndexBytes, IndexIntervalBytes: l.config.IndexIntervalBytes,
	}
	for _, s := range l.segments.All[:l.segments.NumberAt(d.to-1)+1] {
		// An abort that was misread would have a committed record removed for good.
		s.Verified = s.Verified && s.LastAbortOffset < 0
		work.Segments = append(work.Segments, *s)
	}
	target := &cleaning{cleaner: c, version: l.segments.Version, logEndOffset: l.end(), fileDeleteDelayMs: l.config.FileDeleteDelayMs}
	return compaction.NewRound(target, work, l.state.Producers.ByID), target
}
