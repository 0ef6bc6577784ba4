package datadir

import (
	"os"
	"path/filepath"
)

// Claimed reports whether a directory is some node's.
func Claimed(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, identityFile))
	return err == nil
}

// HoldsPartitions reports whether any of the directories has a partition's log.
func (s *Set) HoldsPartitions() bool {
	for _, dir := range s.dirs {
		entries, _ := os.ReadDir(dir.path)
		for _, entry := range entries {
			if entry.IsDir() && looksLikePartition(filepath.Join(dir.path, entry.Name())) {
				return true
			}
		}
	}
	return false
}

// PartitionNames lists the subdirectories of the log directories. It opens none
// of them, so a few of the names may be no partition's.
func PartitionNames(logDirs []string) (names []string, err error) {
	for _, dir := range logDirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, unusable(dir, err)
		}
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	return names, nil
}
