package storage

import (
	"cmp"
	"slices"
	"time"
)

// dirt says how much a log would gain from compaction.
type dirt struct {
	log *Log
	// The dirty offsets, whose keys no round has read, run from from up to to.
	from, to int64
	// ratio is the dirty share of the bytes below to.
	ratio float64
	due   bool
}

// compactLogs compacts, dirtiest first, until no log is due or none gets further.
func (s *Store) compactLogs() {
	for progress := true; progress && !s.options.Load().DisableCleaner; {
		progress = false
		var due []dirt
		for _, l := range s.openLogs() {
			l.mu.Lock()
			d, compacted := l.dirt(), l.config.Compact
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
		slices.SortFunc(due, func(a, b dirt) int { return cmp.Compare(b.ratio, a.ratio) })
		for _, d := range due {
			progress = s.confirmConfig() && d.log.compact() || progress
		}
	}
}

// dirt finds what may be compacted: closed segments, wholly below the last
// stable offset and older than min.compaction.lag.ms.
func (l *Log) dirt() dirt {
	if !l.config.Compact || l.uncompactable {
		return dirt{}
	}
	d := dirt{log: l, from: max(l.dirtyOffset, l.startOffset)}
	nowMs := time.Now().UnixMilli()
	var cleanBytes, dirtyBytes int64
	overdue := false
	for _, s := range l.segments[:l.segmentAt(l.offsets().LastStable)] {
		if s.EndOffset <= d.from {
			cleanBytes += s.Size
			continue
		}
		if l.config.MinCompactionLagMs > 0 && nowMs-s.latestMs() < l.config.MinCompactionLagMs {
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
