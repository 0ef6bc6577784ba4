package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// Claimed reports whether a directory is some node's.
func Claimed(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, identityFile))
	return err == nil
}

// HasCurrentFormat reports whether a directory is some node's, and in this release's format.
func HasCurrentFormat(disk vfs.FS, dir string) bool {
	id, _ := readIdentity(disk, dir)
	return id != nil && id.Format == format
}

// Vacant reports whether a directory is known to hold no broker's data, Klamm's or Kafka's.
func Vacant(dir string) bool {
	id, err := readIdentity(vfs.OS, dir)
	return id == nil && err == nil && checkNoImport(vfs.OS, dir) == nil
}

// HoldsPartitions reports whether any of the directories has a partition's log.
func (s *Set) HoldsPartitions() bool {
	return slices.ContainsFunc(s.dirs, func(dir *directory) bool { return holdsPartitions(s.Disk, dir.path) })
}

// HoldsPartitions reports whether a directory has a partition's log.
func HoldsPartitions(dir string) bool { return holdsPartitions(vfs.OS, dir) }

func holdsPartitions(disk vfs.FS, dir string) bool {
	entries, _ := disk.List(dir)
	return slices.ContainsFunc(entries, func(entry vfs.Info) bool {
		return entry.IsDir && looksLikePartition(disk, filepath.Join(dir, entry.Name))
	})
}

// Partitions names, in order, the partitions that have a directory, and those
// that had one at the last [Set.ListPartitions] and have none now. It opens no
// directory of theirs, so a few of the names may be no partition's.
func (s *Set) Partitions() (held, lost []string, err error) {
	if held, err = s.partitionNames(); err != nil {
		return nil, nil, err
	}
	list, err := vfs.ReadFile(s.Disk, filepath.Join(s.dirs[0].path, listFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, unusable(s.dirs[0].path, err)
	}
	for name := range strings.FieldsSeq(string(list)) {
		if _, found := slices.BinarySearch(held, name); !found {
			lost = append(lost, name)
		}
	}
	return held, lost, nil
}

// ListPartitions records which partitions have a directory. One that has never
// been written has none, so nothing else tells it from one that was removed.
// The controller must have heard of those that the last list shows to be lost.
func (s *Set) ListPartitions() error {
	names, err := s.partitionNames()
	if err != nil {
		return err
	}
	dir, list := s.dirs[0].path, strings.Join(names, "\n")
	if old, _ := vfs.ReadFile(s.Disk, filepath.Join(dir, listFile)); string(old) == list {
		return nil
	}
	if err := s.replace(dir, listFile, []byte(list)); err != nil {
		return unusable(dir, err)
	}
	return nil
}

// DropPartitionList is for when the controller has heard what the list shows. A list
// that outlived this run would show the partitions that were deleted in it as lost.
// After a crash none is needed, since no log is trusted, and an empty one loses
// the election to any that has records.
func (s *Set) DropPartitionList() error {
	if err := s.remove(s.dirs[0].path, listFile); err != nil {
		return unusable(s.dirs[0].path, err)
	}
	return nil
}

func (s *Set) partitionNames() (names []string, err error) {
	for _, dir := range s.logDirs {
		entries, err := s.Disk.List(dir)
		if err != nil {
			return nil, unusable(dir, err)
		}
		for _, entry := range entries {
			if name, ok := partitionOf(entry.Name); ok && entry.IsDir {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names, nil
}

// partitionOf returns the partition that a directory is named for. On a disk that
// ignores case, storage adds +<number> to a name that another topic has taken.
func partitionOf(dirName string) (name string, ok bool) {
	name, number, _ := strings.Cut(dirName, "+")
	rest := strings.TrimRight(name, "0123456789")
	return name, strings.Trim(number, "0123456789") == "" &&
		rest != name && strings.HasSuffix(rest, "-") && protocol.CheckTopicName(rest[:len(rest)-1]) == nil
}

func looksLikePartition(disk vfs.FS, path string) bool {
	if _, ok := partitionOf(filepath.Base(path)); !ok {
		return false
	}
	entries, _ := disk.List(path)
	for _, entry := range entries {
		if name := entry.Name; name == "partition.metadata" || strings.TrimLeft(name, "0123456789") == ".log" {
			return true
		}
	}
	return false
}

// RaftDirIn returns where a node's metadata directory has the metadata log.
func RaftDirIn(dir string) string { return filepath.Join(dir, raftDir) }
