package storage

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// Delete closes a log and removes its files. A log that does not exist is no error.
func (s *Store) Delete(id ID) error { return s.remove(id, nil) }

func (s *Store) remove(id ID, keep func(diskio.Dir) error) error {
	at, err := s.lockSlot(id, false)
	if at == nil {
		return err
	}
	defer at.busy.Unlock()
	if at.id != id && !at.unclaimed {
		return nil
	}
	return s.vacate(at, keep)
}

// vacate closes a slot's log and takes its directory out of the way: it is given
// to keep if that is set, and otherwise deleted.
func (s *Store) vacate(at *slot, keep func(diskio.Dir) error) error {
	dispose := s.discard
	if keep != nil {
		dispose = keep
	}
	s.mu.Lock()
	dir, owned := s.directory(at.logDir, at.foundAs), at.foundAs != ""
	s.mu.Unlock()
	if l := at.log; l != nil {
		_ = l.close(keep != nil) // a log that has failed can be removed all the same
		l.mu.Lock()
		l.syncs.deleted, dir, owned = true, l.dir, l.ownsDir
		l.mu.Unlock()
	}
	if owned {
		if err := dispose(dir); err != nil {
			return protocol.Errorf(kerr.KafkaStorageError, "remove log %s: %w", at.id, err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.slots, at.id.TopicPartition)
	s.counts[at.logDir]--
	return nil
}

func (s *Store) discard(dir diskio.Dir) error {
	// A successor that takes the same path cannot outlast this in a power cut.
	return s.scrap(dir, len(s.dirs) > 1 || format.IsNumbered(dir.Name()))
}
