package storage

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/journal"
)

// discover adds a log directory and the partitions in it, and replays its journal.
func (s *Store) discover(logDir string) error {
	logDir, err := filepath.Abs(logDir)
	if err != nil {
		return err
	}
	if slices.Contains(s.dirs, logDir) {
		return errors.New("it is listed twice")
	}
	s.dirs = append(s.dirs, logDir)
	if err := s.makeLogDir(logDir); err != nil {
		return err
	}
	entries, err := s.fs.List(logDir)
	if err != nil {
		return err
	}
	dir, options := s.directory(logDir, ""), s.options.Load()
	s.journals[logDir] = journal.New(journal.Options{
		Dir: dir, Disabled: options.NoSync, FileBytes: options.journalBytes, Go: s.tasks.start, Logger: s.logger, Shortages: s.shortages,
	})
	damage, err := s.journals[logDir].Replay(entries)
	if err != nil {
		return err
	}
	if damage != nil {
		s.logger.Error().Err(damage).Msg("the journal is damaged; its sound parts have been replayed")
		for _, name := range journal.FileNames(entries) {
			s.strays.add(dir.Join(name.String() + format.DamagedSuffix)) // one that does not exist is not listed
		}
	}
	for _, entry := range entries {
		partition, isPartition := format.ParsePartitionDir(entry.Name)
		switch {
		case isPartition && entry.IsDir:
			if err := s.register(partition, logDir, entry.Name); err != nil {
				return err
			}
		case strings.HasSuffix(entry.Name, scrapSuffix):
			s.trash.addAfterSync(filepath.Join(logDir, entry.Name))
		case strings.HasSuffix(entry.Name, straySuffix), strings.HasSuffix(entry.Name, format.DamagedSuffix):
			s.noteStray(filepath.Join(logDir, entry.Name))
		}
	}
	return nil
}

// makeLogDir creates a directory and its missing parents, durably.
func (s *Store) makeLogDir(path string) error {
	_, err := s.fs.Stat(path)
	if parent := filepath.Dir(path); err != nil && diskio.IgnoreMissing(err) == nil && parent != path {
		if err = s.makeLogDir(parent); err == nil {
			err = errors.Join(s.fs.MakeDir(path), s.fs.SyncDir(parent))
		}
	}
	return err
}

func (s *Store) register(partition protocol.TopicPartition, logDir, name string) error {
	if twin := s.slots[partition]; twin != nil {
		return s.finishMove(twin, logDir, name)
	}
	topicID, known, err := checkpoint.ReadTopicID(s.directory(logDir, name))
	if err != nil {
		return err
	}
	s.slots[partition] = &slot{id: ID{partition, topicID}, unclaimed: !known, logDir: logDir, foundAs: name}
	s.counts[logDir]++
	return nil
}

// ConfirmID returns the id that a log's checkpoint or watermarks give it, or else id. A start goes by
// partition.metadata, which has no checksum; if that is wrong, it is written anew.
// It is for a log that has not been opened.
func (s *Store) ConfirmID(id ID) ID {
	dir, found := s.foundDir(id)
	if !found {
		return id
	}
	listing, err := checkpoint.ReadListing(dir)
	if err != nil {
		return id
	}
	topicID := cmp.Or(listing.Saved.TopicID, listing.Tail.TopicID, id.TopicID)
	if topicID == id.TopicID {
		return id
	}
	s.logger.Warn().Str("file", dir.Join(format.TopicIDFile)).Msg("replacing a topic id that is not the one in the log's checkpoint")
	_ = dir.Remove(format.TopicIDFile) // opening the log writes it; failing that, the next start gets here again
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.slots[id.TopicPartition]
	at.id.TopicID = topicID
	return at.id
}
