package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klamm/klamm/internal/vfs"
)

// replace writes a file so that a crash leaves either the old content or the new.
func (s *Set) replace(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	file, err := os.Create(path + ".tmp")
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, 0)
	if err == nil && !s.noSync {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return s.syncDir(dir)
}

// remove deletes a file, if it exists, so that a crash cannot bring it back.
func (s *Set) remove(dir, name string) error {
	err := os.Remove(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.syncDir(dir)
}

// makeDir makes a directory and its missing parents, so that a crash cannot take their names.
func (s *Set) makeDir(path string) error {
	parent := filepath.Dir(filepath.Clean(path))
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == filepath.Clean(path) {
		return os.MkdirAll(path, 0o755)
	}
	if err := s.makeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return s.syncDir(parent)
}

func (s *Set) syncDir(path string) error {
	if s.noSync {
		return nil
	}
	return vfs.OS.SyncDir(path)
}
