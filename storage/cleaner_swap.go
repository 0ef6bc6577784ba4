package storage

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

var errOvertaken = errors.New("the log changed during compaction")

// cleaning is the log's side of one round of compaction: it paces the round, and
// puts its results in place.
type cleaning struct {
	*cleaner
	// version is that of the log's segments. Any change but the round's own ends the round.
	version int64
	// logEndOffset is where the log ended when the round began.
	logEndOffset      int64
	fileDeleteDelayMs int64
	// owed is the wait that the limit on bytes per second calls for so far.
	owed time.Duration
}

// EachAbort implements [compaction.Log].
func (r *cleaning) EachAbort(from, to int64, visit func(segment.Abort)) error {
	return r.search.eachAbort(context.Background(), from, to, visit)
}

// proceed returns an error once the round must be given up.
func (r *cleaning) proceed() error {
	if r.log.segmentsVersion() != r.version {
		return errOvertaken
	}
	return r.log.interrupted()
}

// Pace accounts for bytes read or written, and waits if the round is too fast.
func (r *cleaning) Pace(bytes int) error {
	const shortestWait = 10 * time.Millisecond
	if limit := r.log.store.options.Load().CleanerBytesPerSecond; limit > 0 {
		r.owed += time.Duration(min(float64(bytes)*float64(r.log.store.cleanerShares())/limit*float64(time.Second), float64(forever)))
	}
	if r.owed >= shortestWait {
		select {
		case <-time.After(r.owed):
		case <-r.log.closing:
		}
		r.owed = 0
	}
	return r.log.interrupted()
}

// Swap puts cleaned in the place of group. The commit is one rename, over the
// group's first data file. Before it the log is the old one; after it, recovery
// drops the old segments that the new one overlaps. One that it does not overlap
// had nothing to keep, and does no harm by staying until the next round.
func (r *cleaning) Swap(cleaned *segment.Segment, group []segment.Segment) error {
	r.awaitResumption()
	l := r.log
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if err := r.proceed(); err != nil {
		return err
	}
	from, to := group[0].BaseOffset, group[len(group)-1].BaseOffset+1
	// What displaced a record, or decided its fate, must be durable before it goes.
	if l.saved.Checkpoint.EndOffset < r.logEndOffset {
		if err := r.checkpoints.take(); err != nil {
			return err
		}
	}
	// A snapshot could show a transaction as open whose marker is about to go. The
	// compacted batches themselves carry all that a replay needs.
	for i := range group {
		if err := l.dir.Remove(format.OffsetFile(group[i].BaseOffset, format.SnapshotSuffix)); err != nil {
			return err
		}
	}
	if err := l.saved.Save(l.saved.Checkpoint.Without(from, to)); err != nil {
		return err
	}
	// While it is open, the old file's blocks are not freed under the lock.
	if _, err := group[0].Data.Acquire(); err != nil {
		return err
	}
	defer group[0].Data.Release()

	replaced, err := r.install(cleaned, len(group))
	if err == nil {
		err = l.dir.Sync()
	}
	if err != nil {
		return l.fail(err)
	}
	for _, s := range replaced[1:] {
		if err := l.discard(s, milliseconds(r.fileDeleteDelayMs)); err != nil {
			return l.fail(err)
		}
	}
	return r.checkpoints.take()
}

// install renames cleaned into place, and returns the segments that it replaces.
func (r *cleaning) install(cleaned *segment.Segment, count int) ([]*segment.Segment, error) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	at := l.segments.NumberAt(cleaned.BaseOffset)
	replaced := l.segments.All[at : at+count]
	staged := cleaned.Paths()
	cleaned.Retire()
	replaced[0].Retire()
	cleaned.Attach(l.dir, "")
	l.segments.Replace(slices.Concat(l.segments.All[:at], []*segment.Segment{cleaned}, l.segments.All[at+count:]))
	r.version = l.segments.Version
	r.swaps++
	for i, path := range cleaned.Paths() {
		err := l.dir.FS.Rename(staged[i], path)
		if i > 0 && err != nil && diskio.IgnoreMissing(err) == nil {
			err = l.dir.FS.Remove(path) // an index with no entries
		}
		if err != nil {
			return nil, err
		}
	}
	return replaced, nil
}

// finish records where the next round begins.
func (r *cleaning) finish(dirtyOffset int64) error {
	l := r.log
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if err := r.proceed(); err != nil {
		return err
	}
	l.mu.Lock()
	l.dirtyOffset = dirtyOffset
	l.mu.Unlock()
	return r.checkpoints.take()
}
