package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klamm/klamm/internal/vfs"
)

// importFile is there from before an import's first write until after its last sync.
const importFile = "import-unfinished"

// BeginImport opens a new or empty directory for an import to fill. Until
// [Set.FinishImport], nothing else accepts it, however the import ends.
func BeginImport(dir string, nodeID int32) (*Set, error) {
	if err := checkEmpty(dir, ""); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, unusable(dir, err)
	}
	mark, err := os.OpenFile(filepath.Join(dir, importFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, unusable(dir, err)
	}
	set := &Set{Disk: vfs.OS, importing: true}
	// A broker may have come between the first look and the mark.
	err = errors.Join(mark.Close(), checkEmpty(dir, importFile), set.syncDir(dir), set.syncDir(filepath.Join(dir, "..")))
	if err == nil {
		err = set.open(Options{MetadataDir: dir, NodeID: nodeID})
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(mark.Name()))
	}
	return set, nil
}

// FinishImport declares the directory whole. All that is in it must be synced.
func (s *Set) FinishImport() error {
	dir := s.dirs[0].path
	if err := s.syncDir(dir); err != nil {
		return err
	}
	return s.remove(dir, importFile)
}

// AbandonImport closes the set and empties its directory. The mark goes last.
func (s *Set) AbandonImport() error {
	dir := s.dirs[0].path
	entries, err := os.ReadDir(dir)
	err = errors.Join(err, s.Close())
	for _, entry := range entries {
		if name := entry.Name(); name != importFile && name != lostAndFound {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	if err != nil {
		return err
	}
	return s.FinishImport()
}

// lostAndFound is on every new ext4 volume.
const lostAndFound = "lost+found"

func checkEmpty(dir, except string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unusable(dir, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name != except && name != lostAndFound {
			return fmt.Errorf("data directory %s is not empty (it holds %q); empty it, or pass another --data-dir", dir, name)
		}
	}
	return nil
}

func checkNoImport(disk vfs.FS, dir string) error {
	if _, err := disk.Stat(filepath.Join(dir, importFile)); err == nil {
		return fmt.Errorf("data directory %s is from an import that has not finished, or such a restore; unless that still runs, empty the directory and run it again", dir)
	}
	return nil
}
