package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klamm/klamm/protocol"
)

// A partition's directory is named <topic>-<partition>, as in Kafka. A disk that
// ignores letter case has only one such name for Orders and orders, so whichever
// is written later gets <topic>-<partition>+<number>. No topic's name holds the sign.
const numberSign = "+"

// maxDirNumber bounds how many topics may differ only in case on such a disk.
const maxDirNumber = 1000

func isNumbered(name string) bool { return strings.Contains(name, numberSign) }

// parsePartitionDir reads the name of a partition's directory.
func parsePartitionDir(name string) (protocol.TopicPartition, bool) {
	name, suffix, numbered := strings.Cut(name, numberSign)
	if _, err := strconv.ParseUint(suffix, 10, 31); numbered && err != nil {
		return protocol.TopicPartition{}, false
	}
	dash := strings.LastIndexByte(name, '-')
	number, err := strconv.ParseUint(name[dash+1:], 10, 31)
	if dash < 0 || err != nil {
		return protocol.TopicPartition{}, false
	}
	partition := protocol.TopicPartition{Topic: name[:dash], Partition: int32(number)}
	return partition, protocol.CheckTopicName(partition.Topic) == nil && partition.String() == name
}

// takeName has take try the names that a partition's directory may have beside
// d, until one does not fail with [fs.ErrExist].
func (d directory) takeName(take func(path string) error) (directory, error) {
	name, _, _ := strings.Cut(d.name(), numberSign)
	plain := filepath.Join(filepath.Dir(d.path), name)
	d.path = plain
	for number := 1; ; number++ {
		if err := take(d.path); !errors.Is(err, fs.ErrExist) {
			return d, err
		}
		d.path = plain + numberSign + strconv.Itoa(number)
		if len(d.name()) > maxNameBytes || number > maxDirNumber {
			return d, fmt.Errorf("%s is taken by a topic that differs only in letter case, which this disk ignores, and no other name is free or short enough; use another topic name", plain)
		}
		if number == 1 {
			// A deleted log of this partition must not come back beside its successor.
			if err := d.syncParent(); err != nil {
				return d, err
			}
		}
	}
}

// makeDirectory gives a new log a directory that is its alone.
func (l *Log) makeDirectory() error {
	if l.ownsDir {
		return l.dir.fs.MakeDir(l.dir.path)
	}
	dir, err := l.dir.takeName(func(path string) error {
		l.store.naming.RLock()
		defer l.store.naming.RUnlock()
		return l.dir.fs.MakeNewDir(path)
	})
	if err != nil {
		return err
	}
	if dir.path != l.dir.path {
		l.relocate(dir)
	}
	l.ownsDir = true
	return nil
}

// renameIntoPlace gives a staged copy a name of its partition's. A rename would
// replace a directory that is still empty, so none may be made meanwhile.
func (s *Store) renameIntoPlace(staged, target directory) (directory, error) {
	return target.takeName(func(path string) error {
		s.naming.Lock()
		defer s.naming.Unlock()
		if _, err := s.fs.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, fs.ErrExist)
		}
		return s.fs.Rename(staged.path, path)
	})
}
