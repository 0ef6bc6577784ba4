package storage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// Move carries a log to another of the store's directories while it serves.
// Appends wait only while the last of it is copied.
func (s *Store) Move(id ID, dir string) error {
	logDir := filepath.Clean(dir)
	if !slices.Contains(s.dirs, logDir) {
		return protocol.Errorf(kerr.LogDirNotFound, "%q is not one of this broker's log directories", dir)
	}
	s.mu.Lock()
	at := s.slots[id.TopicPartition]
	var l *Log
	if at != nil && at.id == id {
		l = at.log
	}
	s.mu.Unlock()
	if l == nil {
		return protocol.Errorf(kerr.ReplicaNotAvailable, "log %s is not open on this broker", id)
	}

	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	m := move{
		log: &l.logCore, rewrite: l.rewrite, relocate: l.relocate,
		target: s.directory(logDir, id.String()), staging: diskio.Dir{FS: s.fs, Cache: s.files, Path: scrapPath(logDir)},
	}
	if err := m.run(); err != nil {
		s.trash.add(0, m.staging.Path)
		if refusal := l.interrupted(); refusal != nil {
			return refusal
		}
		return protocol.Errorf(kerr.KafkaStorageError, "move log %s to %s: %w", id, logDir, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[at.logDir]--
	s.counts[logDir]++
	at.logDir = logDir
	return nil
}

// move copies a log into a staging directory, which takes the partition's name
// once it is whole. For a moment there are then two; the new one holds klamm-moved,
// by which the next start would tell them apart.
type move struct {
	log *logCore
	// These are the log's methods of the same names.
	rewrite  func(change func() error) error
	relocate func(diskio.Dir)

	source, staging, target diskio.Dir
	// copied holds how much of each file is in staging, as of this version of the log's segments.
	copied  map[string]int64
	version int64
	// failure is trouble with the copy, which is no reason to take the log offline.
	failure error
}

// A move catches up with the appends until a pass has little left to copy.
const (
	movePasses    = 8
	moveLastBytes = 4 << 20
)

func (m *move) run() error {
	l := m.log
	l.mu.Lock()
	m.source = l.dir
	l.mu.Unlock()
	if err := l.interrupted(); err != nil || filepath.Dir(m.source.Path) == filepath.Dir(m.target.Path) {
		return err
	}
	for range movePasses {
		l.mu.Lock()
		version, onDisk := l.segments.Version, l.onDisk
		m.source = l.dir // the first write may have given it another name
		sizes := map[string]int64{}
		for _, s := range l.segments.All {
			maps.Insert(sizes, s.FileSizes)
		}
		l.mu.Unlock()
		if !onDisk {
			break
		}
		copiedBytes, err := m.copy(version, sizes)
		if err != nil && l.segmentsVersion() == version {
			return err
		}
		if err == nil && copiedBytes <= moveLastBytes {
			break
		}
	}
	err := m.rewrite(m.switchOver)
	return cmp.Or(m.failure, err)
}

// copy brings the staged files up to sizes, starting over if the log was cut.
func (m *move) copy(version int64, sizes map[string]int64) (copiedBytes int64, err error) {
	if m.copied == nil || version != m.version {
		m.copied, m.version = map[string]int64{}, version
		if err := errors.Join(m.staging.FS.Remove(m.staging.Path), m.staging.FS.MakeDir(m.staging.Path)); err != nil {
			return 0, err
		}
	}
	for name, size := range sizes {
		if done, begun := m.copied[name]; !begun || done < size {
			if err := m.source.CopyTo(m.staging, name, done, size, m.log.interrupted); err != nil {
				return 0, err
			}
			m.copied[name], copiedBytes = size, copiedBytes+size-done
		}
	}
	return copiedBytes, nil
}

// stage completes the copy of a log that is standing still.
func (m *move) stage() error {
	files, err := m.source.FS.List(m.source.Path)
	if err != nil {
		return err
	}
	sizes := map[string]int64{}
	for _, file := range files {
		if !file.IsDir && !strings.HasSuffix(file.Name, format.DeletedSuffix) {
			sizes[file.Name] = file.Size
		}
	}
	if _, err := m.copy(m.log.segments.Version, sizes); err != nil {
		return err
	}
	// The checkpoint knows its segments by their times too.
	for _, file := range files {
		if strings.HasSuffix(file.Name, format.LogSuffix) {
			err = errors.Join(err, m.staging.FS.SetModified(m.staging.Join(file.Name), file.Modified))
		}
	}
	return errors.Join(err, m.staging.Write(format.MovedFile, nil), m.staging.FS.SyncDir(m.staging.Path))
}

// switchOver runs with appends shut out.
func (m *move) switchOver() error {
	l := m.log
	if m.source = l.dir; l.onDisk {
		// An earlier move's mark must be gone for good before another copy has one.
		if err := errors.Join(m.source.Remove(format.MovedFile), m.source.Sync()); err != nil {
			return err
		}
		if m.failure = m.stage(); m.failure != nil {
			return nil
		}
		if m.target, m.failure = l.store.renameIntoPlace(m.staging, m.target); m.failure != nil {
			return nil
		}
	}
	m.relocate(m.target)
	if l.ownsDir = l.onDisk; !l.onDisk {
		return nil
	}
	if err := l.store.supersede(m.source, m.target); err != nil {
		return l.fail(err)
	}
	return m.target.Remove(format.MovedFile)
}

// supersede removes the source of a move, once no power cut can take the target's name.
func (s *Store) supersede(source, target diskio.Dir) error {
	if err := target.SyncParent(); err != nil {
		return err
	}
	return s.scrap(source, true)
}

// finishMove settles a partition that the start has found in a second directory.
func (s *Store) finishMove(at *slot, otherDir, otherName string) error {
	first, second := s.directory(at.logDir, at.foundAs), s.directory(otherDir, otherName)
	_, notFirst := s.fs.Stat(first.Join(format.MovedFile))
	_, notSecond := s.fs.Stat(second.Join(format.MovedFile))
	switch {
	case notFirst == nil && notSecond != nil:
		return s.supersede(second, first)
	case notFirst != nil && notSecond == nil:
		s.counts[at.logDir]--
		s.counts[otherDir]++
		at.logDir, at.foundAs = otherDir, otherName
		return s.supersede(first, second)
	}
	return fmt.Errorf("%s is also at %s; remove the one that is out of date", second.Path, first.Path)
}
