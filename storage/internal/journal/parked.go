package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
)

// Parked describes the entries of a log whose own files could not take them. They wait
// for the next start in a file of generation 0, so that the other logs can go on.
type Parked struct {
	name FileName
	// Err says why. The log lacks durable records, and must not be opened.
	Err error
	// EndOffset follows the last of the batches, whose epoch is LeaderEpoch.
	EndOffset   int64
	LeaderEpoch int32
}

// Parked returns what is parked for a log, which is zero if nothing is. It waits for no disk.
func (j *Journal) Parked(id ID) Parked { return j.files.findParked(id) }

func (f *fileSet) findParked(id ID) Parked {
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	return f.parked[id]
}

// park durably copies one log's entries to a file of their own.
func (f *fileSet) park(entries []Entry, cause error) error {
	name, frame := FileName{salt: rand.Uint64()}, beginFrame(nil)
	for _, entry := range entries {
		var batches []byte
		frame, batches = entry.appendTo(frame, len(entry.Batches))
		copy(batches, entry.Batches)
	}
	name.finishFrame(frame)
	err := f.Dir.Write(name.String(), frame)
	if err == nil {
		err = errors.Join(f.Dir.SyncFile(name.String()), f.Dir.Sync())
	}
	if err != nil {
		return errors.Join(cause, err, f.Dir.Remove(name.String()))
	}

	last := entries[len(entries)-1]
	parked := Parked{name: name, EndOffset: last.EndOffset, Err: fmt.Errorf("its latest records wait in %s for the next start: %w", f.Dir.Join(name.String()), cause)}
	for batch, rest, err := protocol.NextBatch(last.Batches); err == nil; batch, rest, err = protocol.NextBatch(rest) {
		parked.LeaderEpoch = batch.LeaderEpoch()
	}
	partition, _ := format.ParsePartitionDir(last.DirName) // decoding has checked it
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	f.parked[ID{partition, last.TopicID}] = parked
	return nil
}

// parkOffline parks the entries of logs that have gone offline, from both files. It needs mu.
func (f *fileSet) parkOffline(logs []offlineLog) error {
	var byLog entriesByLog
	for _, offline := range logs {
		if now, held := f.find(offline.id); !held || now.log != offline.log || f.findParked(offline.id).Err != nil {
			continue
		}
		if byLog == nil {
			byLog = entriesByLog{}
			for _, file := range []*journalFile{f.sealed, f.active} {
				if file == nil {
					continue
				}
				if damagedAt, err := byLog.read(f.Dir, file.name); err != nil {
					return err
				} else if damagedAt >= 0 {
					return fmt.Errorf("%s is damaged at position %d", file.data.Path, damagedAt)
				}
			}
		}
		if entries := byLog[journaledLog{offline.dirName, offline.id.TopicID}]; len(entries) > 0 {
			if err := f.park(entries, offline.err); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropParked durably removes what is parked for a log, if anything. It needs mu.
func (f *fileSet) dropParked(id ID) error {
	parked := f.findParked(id)
	if parked.Err == nil {
		return nil
	}
	if err := errors.Join(f.Dir.Remove(parked.name.String()), f.Dir.Sync()); err != nil {
		return err
	}
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	delete(f.parked, id)
	return nil
}
