package journal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// replayWorkers is how many logs are written and synced at once.
const replayWorkers = 32

// journaledLog names a log as the journal's entries do.
type journaledLog struct {
	dirName string
	topicID protocol.UUID
}

// Replay puts what the journal of a log directory holds into the segments,
// syncs them, and removes the journal. It can be interrupted and run again.
//
// A damaged file is replayed as far as it is sound, kept under another name, and
// reported in damage. A log that lacks batches in consequence is damaged itself.
func Replay(d diskio.Dir, infos []vfs.Info) (damage, err error) {
	return replay(d, infos, func(_ []Entry, cause error) error { return cause })
}

// Replay is the function of that name, except that a log whose files cannot be written
// does not fail it: that log's entries are parked.
func (j *Journal) Replay(infos []vfs.Info) (damage, err error) {
	return replay(j.files.Dir, infos, j.files.park)
}

// entriesByLog holds the entries that have not been revoked, oldest first.
type entriesByLog map[journaledLog][]Entry

// read adds the entries of a file, and returns the position of its first damage, or -1.
func (byLog entriesByLog) read(d diskio.Dir, name FileName) (damagedAt int, err error) {
	data, err := d.Read(name.String())
	if err != nil {
		return -1, err
	}
	entries, damagedAt := Decode(name, data)
	for _, entry := range entries {
		if log := (journaledLog{entry.DirName, entry.TopicID}); len(entry.Batches) == 0 {
			delete(byLog, log)
		} else {
			byLog[log] = append(byLog[log], entry)
		}
	}
	return damagedAt, nil
}

func replay(d diskio.Dir, infos []vfs.Info, unwritable func([]Entry, error) error) (damage, err error) {
	names := FileNames(infos)
	byLog, damaged := entriesByLog{}, map[FileName]bool{}
	for _, name := range names {
		damagedAt, err := byLog.read(d, name)
		if err != nil {
			return nil, err
		}
		if damaged[name] = damagedAt >= 0; damaged[name] {
			damage = errors.Join(damage, &diskio.DamageError{
				Path: d.Join(name.String() + format.DamagedSuffix), Position: int64(damagedAt),
				Reason: "if the machine lost power, the latest records of a partition may be lost",
			})
		}
	}

	var restores errgroup.Group
	restores.SetLimit(replayWorkers)
	for log, entries := range byLog {
		restores.Go(func() error {
			err := restore(d.Child(log.dirName), log.topicID, slices.Clone(entries))
			if err != nil && !diskio.IsTransient(err) {
				return unwritable(entries, err)
			}
			return err
		})
	}
	if err := restores.Wait(); err != nil {
		return nil, fmt.Errorf("replaying the journal: %w", err)
	}

	// The older file goes first, since the newer may revoke its entries.
	for _, name := range names {
		if damaged[name] {
			err = d.Rename(name.String(), name.String()+format.DamagedSuffix)
		} else {
			err = d.Remove(name.String())
		}
		if err = errors.Join(err, d.Sync()); err != nil {
			return nil, err
		}
	}
	return damage, nil
}

// FileNames picks the journal's files from a log directory's, oldest first.
func FileNames(infos []vfs.Info) (names []FileName) {
	for _, info := range infos {
		if name, ok := ParseFileName(info.Name); ok {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b FileName) int { return cmp.Compare(a.generation, b.generation) })
	return names
}

// restore writes a log's entries into its segments. The directory was durable
// before the first of them was written. So if it is gone or another topic's, or
// so new that its topic id did not reach the disk, the log has been deleted.
func restore(d diskio.Dir, topicID protocol.UUID, entries []Entry) error {
	if owner, known, err := checkpoint.ReadTopicID(d); err != nil || !known || owner != topicID {
		return err
	}
	v, err := checkpoint.ReadListing(d)
	if err != nil {
		return diskio.IgnoreMissing(err)
	}
	// What was synced in place may have been compacted or deleted since.
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.EndOffset <= v.Watermarks.EndOffset })
	if len(entries) == 0 {
		return nil
	}
	// From here on, recovery takes a batch that is missing for damage.
	marks := v.Watermarks.RaisedTo(checkpoint.Watermarks{EndOffset: entries[len(entries)-1].EndOffset})
	for len(entries) > 0 {
		count := 1
		for count < len(entries) && entries[count].BaseOffset == entries[0].BaseOffset {
			count++
		}
		if err := restoreSegment(d, entries[:count]); diskio.IgnoreMissing(err) != nil {
			return err
		}
		entries = entries[count:]
	}
	watermarks := d.Handle(format.WatermarksFile)
	defer watermarks.Retire()
	return diskio.IgnoreFull(diskio.IgnoreMissing(watermarks.Write(marks.Encode(), 0)))
}

func restoreSegment(d diskio.Dir, entries []Entry) error {
	data := d.Handle(format.OffsetFile(entries[0].BaseOffset, format.LogSuffix))
	defer data.Retire()
	var run []byte
	for i, entry := range entries {
		run = append(run, entry.Batches...)
		end := entry.Position + int64(len(entry.Batches))
		if i+1 < len(entries) && entries[i+1].Position == end && len(run) < diskio.ChunkBytes {
			continue
		}
		if err := data.Write(run, end-int64(len(run))); err != nil {
			return err
		}
		run = run[:0]
	}
	return data.Sync()
}
