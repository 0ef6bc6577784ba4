package compaction

import (
	"errors"
	"math"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// rewrite replaces a group of segments with one that holds what the round keeps
// of them, and returns its size.
func (r *Round) rewrite(group []segment.Segment) (int64, error) {
	cleaned := segment.New(r.plan.Dir, group[0].BaseOffset, format.CleanedSuffix)
	staged := *cleaned
	defer func() { _ = staged.Remove() }() // failing that, the next start removes it
	if err := cleaned.Create(); err != nil {
		return 0, err
	}
	changed, err := r.fill(cleaned, group)
	if err != nil || !changed {
		return cleaned.Size, err
	}
	// Retention goes by the file's time where the records have none.
	modified := time.Unix(0, group[len(group)-1].ModifiedNs)
	if err := errors.Join(cleaned.Seal(), cleaned.FlushIndexes(0), r.plan.Dir.FS.SetModified(cleaned.Data.Path, modified)); err != nil {
		return 0, err
	}
	if err := cleaned.Sync(); err != nil {
		return 0, err
	}
	return cleaned.Size, r.log.Swap(cleaned, group)
}

// fill writes what is kept of group, and reports whether that differs from group.
func (r *Round) fill(cleaned *segment.Segment, group []segment.Segment) (changed bool, err error) {
	var pending []byte
	flush := func() error {
		err := cleaned.Data.Write(pending, cleaned.Size-int64(len(pending)))
		pending = pending[:0]
		return errors.Join(err, cleaned.FlushIndexes(segment.PageBytes))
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
			if err := r.log.Pace(len(kept)); err != nil {
				return err
			}
			r.output.Track(cleaned, kept, r.plan.IndexIntervalBytes, r.nowMs)
			if pending = append(pending, kept...); len(pending) < diskio.ChunkBytes {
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
