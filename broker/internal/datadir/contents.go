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
