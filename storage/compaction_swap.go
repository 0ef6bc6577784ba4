package storage

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/klamm/klamm/protocol"
)

// rewrite replaces a group of segments with one that holds what the round keeps
// of them, and returns its size.
func (r *round) rewrite(group []segment) (int64, error) {
	cleaned := r.dir.segment(group[0].BaseOffset, cleanedSuffix)
	staged := *cleaned
	defer func() { _ = staged.remove() }() // failing that, the next start removes it
	if err := cleaned.create(); err != nil {
		return 0, err
	}
	changed, err := r.fill(cleaned, group)
	if err != nil || !changed {
		return cleaned.Size, err
	}
	// Retention goes by the file's time where the records have none.
	modified := time.Unix(0, group[len(group)-1].ModifiedNs)
	if err := errors.Join(cleaned.seal(), cleaned.flushIndexes(0), r.dir.fs.SetModified(cleaned.data.path, modified)); err != nil {
		return 0, err
	}
	if err := cleaned.sync(); err != nil {
		return 0, err
	}
	return cleaned.Size, r.swap(cleaned, group)
}

// fill writes what is kept of group, and reports whether that differs from group.
func (r *round) fill(cleaned *segment, group []segment) (changed bool, err error) {
	var pending []byte
	flush := func() error {
		err := cleaned.data.write(pending, cleaned.Size-int64(len(pending)))
		pending = pending[:0]
		return errors.Join(err, cleaned.flushIndexes(pageBytes))
	}
	for i := range group {
		err := r.eachBatch(&group[i], func(batch protocol.Batch, aborted bool) error {
			kept, err := r.filter(batch, aborted)
			if changed = changed || kept == nil || kept.CRC() != batch.CRC() || len(kept) != len(batch); kept == nil {
				return err
			}
			if cleaned.Size+int64(len(kept)) > math.MaxInt32 {
				return unreadable(batch, errors.New("compressed anew, they outgrow a segment"))
			}
			if err := r.pace(len(kept)); err != nil {
				return err
			}
			r.output.track(cleaned, kept, r.config.IndexIntervalBytes, r.nowMs)
			if pending = append(pending, kept...); len(pending) < scanBytes {
				return nil
			}
			return flush()
		})
		if err != nil {
			return false, err
		}
	}
	return changed || len(group) > 1, flush()
}

// swap puts cleaned in the place of group. The commit is one rename, over the
// group's first data file. Before it the log is the old one; after it, recovery
// drops the old segments that the new one overlaps. One that it does not overlap
// had nothing to keep, and does no harm by staying until the next round.
func (r *round) swap(cleaned *segment, group []segment) error {
	l := r.log
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if err := r.proceed(); err != nil {
		return err
	}
	from, to := group[0].BaseOffset, group[len(group)-1].BaseOffset+1
	// What displaced a record, or decided its fate, must be durable before it goes.
	if l.saved.EndOffset < r.logEndOffset {
		if err := l.checkpoint(); err != nil {
			return err
		}
	}
	// A snapshot could show a transaction as open whose marker is about to go. The
	// compacted batches themselves carry all that a replay needs.
	for i := range group {
		if err := l.dir.remove(offsetFile(group[i].BaseOffset, snapshotSuffix)); err != nil {
			return err
		}
	}
	if err := l.save(l.saved.without(from, to)); err != nil {
		return err
	}
	// While it is open, the old file's blocks are not freed under the lock.
	if _, err := group[0].data.acquire(); err != nil {
		return err
	}
	defer group[0].data.release()

	replaced, err := r.install(cleaned, len(group))
	if err == nil {
		err = l.dir.sync()
	}
	if err != nil {
		return l.fail(err)
	}
	for _, s := range replaced[1:] {
		if err := l.discard(s, milliseconds(r.config.FileDeleteDelayMs)); err != nil {
			return l.fail(err)
		}
	}
	return l.checkpoint()
}

// install renames cleaned into place, and returns the segments that it replaces.
func (r *round) install(cleaned *segment, count int) ([]*segment, error) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	at := l.segmentAt(cleaned.BaseOffset)
	replaced := l.segments[at : at+count]
	staged := cleaned.paths()
	cleaned.retire()
	replaced[0].retire()
	cleaned.attach(l.dir, "")
	l.setSegments(slices.Concat(l.segments[:at], []*segment{cleaned}, l.segments[at+count:]))
	r.layout = l.layout
	for i, path := range cleaned.paths() {
		err := l.dir.fs.Rename(staged[i], path)
		if i > 0 && err != nil && ignoreMissing(err) == nil {
			err = l.dir.fs.Remove(path) // an index with no entries
		}
		if err != nil {
			return nil, err
		}
	}
	return replaced, nil
}

// finish records where the next round begins.
func (r *round) finish() error {
	l := r.log
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	if err := r.proceed(); err != nil {
		return err
	}
	l.mu.Lock()
	l.dirtyOffset = r.endOffset
	l.mu.Unlock()
	return l.checkpoint()
}
