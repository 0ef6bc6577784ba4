package storage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// damagedSuffix marks what is kept for a person to look at.
const damagedSuffix = ".damaged"

// journaledLog names a log as the journal's entries do.
type journaledLog struct {
	dirName string
	topicID protocol.UUID
}

// replayJournal puts what the journal of a log directory holds into the segments,
// syncs them, and removes the journal. It can be interrupted and run again.
//
// A damaged file is replayed as far as it is sound, kept under another name, and
// reported in damage. A log that lacks batches in consequence is damaged itself.
func (d directory) replayJournal(listing []vfs.Info) (damage, err error) {
	names := journalNames(listing)
	byLog, damaged := map[journaledLog][]journalEntry{}, map[journalName]bool{}
	for _, name := range names {
		data, err := d.read(name.String())
		if err != nil {
			return nil, err
		}
		entries, damagedAt := decodeJournal(name, data)
		if damaged[name] = damagedAt >= 0; damaged[name] {
			damage = errors.Join(damage, &DamageError{
				Path: d.join(name.String() + damagedSuffix), Position: int64(damagedAt),
				Reason: "if the machine lost power, the latest records of a partition may be lost",
			})
		}
		for _, entry := range entries {
			if log := (journaledLog{entry.dirName, entry.topicID}); len(entry.batches) == 0 {
				delete(byLog, log)
			} else {
				byLog[log] = append(byLog[log], entry)
			}
		}
	}

	var restores errgroup.Group
	restores.SetLimit(syncWorkers)
	for log, entries := range byLog {
		restores.Go(func() error { return d.child(log.dirName).restore(log.topicID, entries) })
	}
	if err := restores.Wait(); err != nil {
		return nil, fmt.Errorf("replaying the journal: %w", err)
	}

	// The older file goes first, since the newer may revoke its entries.
	for _, name := range names {
		if damaged[name] {
			err = d.rename(name.String(), name.String()+damagedSuffix)
		} else {
			err = d.remove(name.String())
		}
		if err = errors.Join(err, d.sync()); err != nil {
			return nil, err
		}
	}
	return damage, nil
}

// journalNames picks the journal's files from a log directory's, oldest first.
func journalNames(listing []vfs.Info) (names []journalName) {
	for _, info := range listing {
		if name, ok := parseJournalName(info.Name); ok {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b journalName) int { return cmp.Compare(a.generation, b.generation) })
	return names
}

// restore writes a log's entries into its segments. The directory was durable
// before the first of them was written. So if it is gone or another topic's, or
// so new that its topic id did not reach the disk, the log has been deleted.
func (d directory) restore(topicID protocol.UUID, entries []journalEntry) error {
	if owner, known, err := d.topicID(); err != nil || !known || owner != topicID {
		return err
	}
	v, err := d.survey()
	if err != nil {
		return ignoreMissing(err)
	}
	// What was synced in place may have been compacted or deleted since.
	entries = slices.DeleteFunc(entries, func(e journalEntry) bool { return e.endOffset <= v.marks.EndOffset })
	if len(entries) == 0 {
		return nil
	}
	// From here on, recovery takes a batch that is missing for damage.
	marks := v.marks.raisedTo(watermarks{EndOffset: entries[len(entries)-1].endOffset})
	for len(entries) > 0 {
		count := 1
		for count < len(entries) && entries[count].baseOffset == entries[0].baseOffset {
			count++
		}
		if err := d.restoreSegment(entries[:count]); ignoreMissing(err) != nil {
			return err
		}
		entries = entries[count:]
	}
	watermarks := d.handle(watermarksFile)
	defer watermarks.retire()
	return ignoreFull(ignoreMissing(watermarks.write(marks.encode(), 0)))
}

func (d directory) restoreSegment(entries []journalEntry) error {
	data := d.handle(offsetFile(entries[0].baseOffset, logSuffix))
	defer data.retire()
	var run []byte
	for i, entry := range entries {
		run = append(run, entry.batches...)
		end := entry.position + int64(len(entry.batches))
		if i+1 < len(entries) && entries[i+1].position == end && len(run) < scanBytes {
			continue
		}
		if err := data.write(run, end-int64(len(run))); err != nil {
			return err
		}
		run = run[:0]
	}
	return data.sync()
}
