package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/journal"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Repaired says what [Repair] found in one partition.
type Repaired struct {
	Partition protocol.TopicPartition
	// Losses is empty if the partition is sound; it has then not been touched.
	Losses []segment.Loss
	// Originals is the directory with the damaged files, as they were.
	Originals string
}

// Repair reads every batch of the partition in dir, or of every partition under
// it. Where synced data is damaged it keeps each sound batch at its offset, and
// copies the original files aside first. Lost offsets are never given out again.
// report is told of each partition in turn. No store may have dir open.
func Repair(fs vfs.FS, dir string, report func(Repaired)) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	entries, err := fs.List(dir)
	if err != nil {
		return err
	}
	logDirEntries := entries
	if slices.ContainsFunc(entries, func(e vfs.Info) bool { return e.Name == format.TopicIDFile || e.Name == format.WatermarksFile }) {
		dir, entries = filepath.Dir(dir), []vfs.Info{{Name: filepath.Base(dir), IsDir: true}}
		if logDirEntries, err = fs.List(dir); err != nil {
			return err
		}
	}
	// The journal names positions in the segments, which a repair changes.
	logDir := diskio.Dir{FS: fs, Cache: diskio.ProcessCache(), Path: dir}
	damage, err := journal.Replay(logDir, logDirEntries)
	if err != nil {
		return err
	}
	originals := logDir.Child(time.Now().UTC().Format("20060102T150405.000000000") + format.DamagedSuffix)
	failures := []error{damage}
	for _, entry := range entries {
		partition, ok := format.ParsePartitionDir(entry.Name)
		if !ok || !entry.IsDir {
			continue
		}
		r := repair{
			Repaired: Repaired{Partition: partition},
			dir:      logDir.Child(entry.Name),
			aside:    originals.Child(entry.Name),
		}
		if err := r.run(); err != nil {
			failures = append(failures, fmt.Errorf("repair %s: %w", partition, err))
			continue
		}
		report(r.Repaired)
	}
	return errors.Join(failures...)
}

// repair mends one partition. If it is interrupted, the log stays offline or is
// whole, and it can be run again.
type repair struct {
	Repaired
	dir, aside diskio.Dir
	*checkpoint.Listing
	// damaged holds the segments to rewrite, by their position in BaseOffsets.
	damaged   []int
	endOffset int64
}

func (r *repair) run() (err error) {
	if r.Listing, err = checkpoint.ReadListing(r.dir); err != nil {
		return err
	}
	if err := r.examine(); err != nil {
		return err
	}
	// What lies past the synced offset is a torn write, for recovery to cut.
	if !r.Has(format.DamagedFile) && !slices.ContainsFunc(r.Losses, func(loss segment.Loss) bool { return loss.FromOffset < r.Watermarks.EndOffset }) {
		r.Losses = nil
		return nil
	}
	if len(r.Losses) == 0 {
		r.Losses = []segment.Loss{{DamageError: diskio.DamageError{Path: r.dir.Path, Reason: "a broker found damage, but every batch passes its CRC and is kept as it is"}}}
	}
	if err := r.keepOriginals(); err != nil {
		return err
	}
	for _, i := range r.damaged {
		if err := r.rewrite(i); err != nil {
			return err
		}
	}
	if err := r.writeCheckpoint(); err != nil {
		return err
	}
	return r.dir.Remove(format.DamagedFile)
}

// salvage walks the sound batches of the segment with the given number.
func (r *repair) salvage(i int, found func(protocol.Batch, int64) error, lost func(segment.Loss)) error {
	s := segment.New(r.dir, r.BaseOffsets[i], "")
	defer s.Retire()
	batches := s.Scan(context.Background(), r.DataFile(s.BaseOffset).Size)
	batches.MaxOffset = min(batches.MaxOffset, r.LastOffsetOf(s.BaseOffset))
	return batches.Salvage(found, lost)
}

func (r *repair) examine() error {
	endsAt := map[string]int64{}
	for i, base := range r.BaseOffsets {
		known, endOffset := len(r.Losses), base
		var sum segment.HeaderSum
		err := r.salvage(i, func(batch protocol.Batch, position int64) error {
			endOffset, sum = batch.LastOffset()+1, sum.With(batch, position)
			if len(r.Losses) > known {
				return nil
			}
			// Nothing tells which batch has changed, and the records of all are whole.
			if damage, ok := errors.AsType[*diskio.DamageError](r.CheckHeaders(base, position+int64(len(batch)), sum)); ok {
				r.Losses = append(r.Losses, segment.Loss{DamageError: *damage, FromOffset: base, ToOffset: base})
			}
			return nil
		}, func(loss segment.Loss) { r.Losses = append(r.Losses, loss) })
		if err != nil {
			return err
		}
		if len(r.Losses) > known {
			r.damaged = append(r.damaged, i)
		} else {
			endsAt[r.dir.Join(format.OffsetFile(base, format.LogSuffix))] = endOffset
		}
		r.endOffset = max(r.endOffset, endOffset)
	}
	for _, loss := range r.MissingData() {
		endOffset, otherwiseSound := endsAt[loss.Path]
		if otherwiseSound || !r.Has(filepath.Base(loss.Path)) {
			loss.FromOffset = max(loss.FromOffset, endOffset)
			r.Losses = append(r.Losses, loss)
		}
	}
	if synced := r.Watermarks.EndOffset; r.endOffset < synced && !slices.ContainsFunc(r.Losses, func(loss segment.Loss) bool { return loss.ToOffset >= synced }) {
		damage := diskio.DamageError{Path: r.dir.Path, Reason: fmt.Sprintf("the log ends at offset %d, but was synced up to %d", r.endOffset, synced)}
		r.Losses = append(r.Losses, segment.Loss{DamageError: damage, FromOffset: r.endOffset, ToOffset: synced})
	}
	r.endOffset = max(r.endOffset, r.Watermarks.EndOffset)
	for i := range r.Losses {
		r.Losses[i].ToOffset = min(r.Losses[i].ToOffset, r.endOffset)
	}
	slices.SortStableFunc(r.Losses, func(a, b segment.Loss) int { return cmp.Compare(a.FromOffset, b.FromOffset) })
	return nil
}

// keepOriginals copies aside what repair is about to replace.
func (r *repair) keepOriginals() error {
	if err := r.dir.FS.MakeDir(r.aside.Path); err != nil {
		return err
	}
	names := []string{format.CheckpointFile, format.WatermarksFile}
	for _, i := range r.damaged {
		for _, path := range segment.New(r.dir, r.BaseOffsets[i], "").Paths() {
			names = append(names, filepath.Base(path))
		}
	}
	for _, name := range names {
		if !r.Has(name) {
			continue
		}
		if err := r.dir.CopyTo(r.aside, name, 0, r.Files[name].Size, func() error { return nil }); err != nil {
			return err
		}
	}
	r.Originals = r.aside.Path
	return errors.Join(r.aside.Sync(), r.aside.SyncParent(), r.dir.SyncParent())
}

// rewrite replaces a segment with its sound batches.
func (r *repair) rewrite(i int) error {
	name := format.OffsetFile(r.BaseOffsets[i], format.LogSuffix)
	file, err := r.dir.FS.Create(r.dir.Join(name + format.TemporarySuffix))
	if err != nil {
		return err
	}
	var size int64
	err = r.salvage(i, func(batch protocol.Batch, _ int64) error {
		n, err := file.WriteAt(batch, size)
		size += int64(n)
		return err
	}, func(segment.Loss) {})
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, r.dir.Remove(name+format.TemporarySuffix))
	}
	return r.dir.Rename(name+format.TemporarySuffix, name)
}

// writeCheckpoint records that the log is now as it should be. The checkpoint leaves out the
// segments that lost something, so the next start builds their indexes anew.
func (r *repair) writeCheckpoint() error {
	// An empty segment holds the log's end in place, whatever was lost before it.
	if !slices.Contains(r.BaseOffsets, r.endOffset) {
		if err := segment.New(r.dir, r.endOffset, "").Create(); err != nil {
			return err
		}
	}
	topicID, _, err := checkpoint.ReadTopicID(r.dir)
	if err != nil {
		return err
	}
	mended := r.Saved
	mended.Epochs = "" // they reach only as far as the old checkpoint
	for _, loss := range r.Losses {
		if base, _, ok := format.ParseOffsetFile(filepath.Base(loss.Path)); ok {
			mended = mended.Without(base, base+1)
		}
	}
	mended.TopicID, mended.Watermarks = topicID, r.Watermarks.RaisedTo(checkpoint.Watermarks{EndOffset: r.endOffset})
	for _, base := range r.BaseOffsets {
		err = errors.Join(err, r.dir.SyncFile(format.OffsetFile(base, format.LogSuffix)))
	}
	if err = errors.Join(err, r.dir.Sync()); err != nil {
		return err
	}
	return errors.Join(r.dir.Replace(format.CheckpointFile, mended.Encode()), r.dir.Sync())
}
