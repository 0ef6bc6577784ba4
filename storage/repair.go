package storage

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// Repaired says what [Repair] found in one partition.
type Repaired struct {
	Partition protocol.TopicPartition
	// Losses is empty if the partition is sound; it has then not been touched.
	Losses []Loss
	// Originals is the directory with the damaged files, as they were.
	Originals string
}

// Repair reads every batch of the partition in dir, or of every partition under
// it. Where synced data is damaged it keeps each sound batch at its offset, and
// copies the original files aside first. Lost offsets are never given out again.
// report is told of each partition in turn. No [Store] may have dir open.
func Repair(dir string, report func(Repaired)) error { return repairUnder(vfs.OS, dir, report) }

func repairUnder(fs vfs.FS, dir string, report func(Repaired)) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	entries, err := fs.List(dir)
	if err != nil {
		return err
	}
	listing := entries
	if slices.ContainsFunc(entries, func(e vfs.Info) bool { return e.Name == topicIDFile || e.Name == watermarksFile }) {
		dir, entries = filepath.Dir(dir), []vfs.Info{{Name: filepath.Base(dir), IsDir: true}}
		if listing, err = fs.List(dir); err != nil {
			return err
		}
	}
	// The journal names positions in the segments, which a repair changes.
	logDir := directory{fs: fs, cache: processFiles(), path: dir}
	damage, err := logDir.replayJournal(listing)
	if err != nil {
		return err
	}
	originals := logDir.child(time.Now().UTC().Format("20060102T150405.000000000") + damagedSuffix)
	failures := []error{damage}
	for _, entry := range entries {
		partition, ok := parsePartitionDir(entry.Name)
		if !ok || !entry.IsDir {
			continue
		}
		r := repair{
			Repaired: Repaired{Partition: partition},
			dir:      logDir.child(entry.Name),
			aside:    originals.child(entry.Name),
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
	dir, aside directory
	*survey
	// damaged holds the segments to rewrite, by their number in bases.
	damaged   []int
	endOffset int64
}

func (r *repair) run() (err error) {
	if r.survey, err = r.dir.survey(); err != nil {
		return err
	}
	if err := r.examine(); err != nil {
		return err
	}
	// What lies past the synced offset is a torn write, for recovery to cut.
	if !slices.ContainsFunc(r.Losses, func(loss Loss) bool { return loss.FromOffset < r.marks.EndOffset }) {
		r.Losses = nil
		return nil
	}
	if err := r.keepOriginals(); err != nil {
		return err
	}
	for _, i := range r.damaged {
		if err := r.rewrite(i); err != nil {
			return err
		}
	}
	return r.vouch()
}

// salvage walks the sound batches of the segment with the given number.
func (r *repair) salvage(i int, found func(protocol.Batch, int64) error, lost func(Loss)) error {
	s := r.dir.segment(r.bases[i], "")
	defer s.retire()
	batches := s.scan(r.dataFile(s.BaseOffset).Size)
	batches.maxOffset = min(batches.maxOffset, r.lastOffsetOf(s.BaseOffset))
	return batches.salvage(found, lost)
}

func (r *repair) examine() error {
	endsAt := map[string]int64{}
	for i, base := range r.bases {
		known, endOffset := len(r.Losses), base
		err := r.salvage(i, func(batch protocol.Batch, _ int64) error {
			endOffset = batch.LastOffset() + 1
			return nil
		}, func(loss Loss) { r.Losses = append(r.Losses, loss) })
		if err != nil {
			return err
		}
		if len(r.Losses) > known {
			r.damaged = append(r.damaged, i)
		} else {
			endsAt[r.dir.join(offsetFile(base, logSuffix))] = endOffset
		}
		r.endOffset = max(r.endOffset, endOffset)
	}
	for _, loss := range r.losses() {
		endOffset, otherwiseSound := endsAt[loss.Path]
		if otherwiseSound || !r.has(filepath.Base(loss.Path)) {
			loss.FromOffset = max(loss.FromOffset, endOffset)
			r.Losses = append(r.Losses, loss)
		}
	}
	if synced := r.marks.EndOffset; r.endOffset < synced && !slices.ContainsFunc(r.Losses, func(loss Loss) bool { return loss.ToOffset >= synced }) {
		damage := DamageError{Path: r.dir.path, Reason: fmt.Sprintf("the log ends at offset %d, but was synced up to %d", r.endOffset, synced)}
		r.Losses = append(r.Losses, Loss{DamageError: damage, FromOffset: r.endOffset, ToOffset: synced})
	}
	r.endOffset = max(r.endOffset, r.marks.EndOffset)
	for i := range r.Losses {
		r.Losses[i].ToOffset = min(r.Losses[i].ToOffset, r.endOffset)
	}
	slices.SortStableFunc(r.Losses, func(a, b Loss) int { return cmp.Compare(a.FromOffset, b.FromOffset) })
	return nil
}

// keepOriginals copies aside what repair is about to replace.
func (r *repair) keepOriginals() error {
	if err := r.dir.fs.MakeDir(r.aside.path); err != nil {
		return err
	}
	names := []string{checkpointFile, watermarksFile}
	for _, i := range r.damaged {
		for _, path := range r.dir.segment(r.bases[i], "").paths() {
			names = append(names, filepath.Base(path))
		}
	}
	for _, name := range names {
		if !r.has(name) {
			continue
		}
		if err := r.dir.copyTo(r.aside, name, 0, r.files[name].Size, func() error { return nil }); err != nil {
			return err
		}
	}
	r.Originals = r.aside.path
	return errors.Join(r.aside.sync(), r.aside.syncParent(), r.dir.syncParent())
}

// rewrite replaces a segment with its sound batches.
func (r *repair) rewrite(i int) error {
	name := offsetFile(r.bases[i], logSuffix)
	file, err := r.dir.fs.Create(r.dir.join(name + temporarySuffix))
	if err != nil {
		return err
	}
	var size int64
	err = r.salvage(i, func(batch protocol.Batch, _ int64) error {
		n, err := file.WriteAt(batch, size)
		size += int64(n)
		return err
	}, func(Loss) {})
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, r.dir.remove(name+temporarySuffix))
	}
	return r.dir.rename(name+temporarySuffix, name)
}

// vouch records that the log is now as it should be. The checkpoint leaves out the
// segments that lost something, so the next start builds their indexes anew.
func (r *repair) vouch() error {
	// An empty segment holds the log's end in place, whatever was lost before it.
	if !slices.Contains(r.bases, r.endOffset) {
		if err := r.dir.segment(r.endOffset, "").create(); err != nil {
			return err
		}
	}
	topicID, _, err := r.dir.topicID()
	if err != nil {
		return err
	}
	mended := r.saved
	for _, loss := range r.Losses {
		if base, _, ok := parseOffsetFile(filepath.Base(loss.Path)); ok {
			mended = mended.without(base, base+1)
		}
	}
	mended.TopicID, mended.watermarks = topicID, r.marks.raisedTo(watermarks{EndOffset: r.endOffset})
	for _, base := range r.bases {
		err = errors.Join(err, r.dir.syncFile(offsetFile(base, logSuffix)))
	}
	if err = errors.Join(err, r.dir.sync()); err != nil {
		return err
	}
	return errors.Join(r.dir.replace(checkpointFile, mended.encode()), r.dir.sync())
}
