package datadir

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// replace writes a file so that a crash leaves either the old content or the new.
func (s *Set) replace(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	file, err := s.Disk.Create(path + ".tmp")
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
	if err := s.Disk.Rename(path+".tmp", path); err != nil {
		return err
	}
	return s.syncDir(dir)
}

// remove deletes a file, if it exists, so that a crash cannot bring it back.
func (s *Set) remove(dir, name string) error {
	path := filepath.Join(dir, name)
	if _, err := s.Disk.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := s.Disk.Remove(path); err != nil {
		return err
	}
	return s.syncDir(dir)
}

// makeDir makes a directory and its missing parents, so that a crash cannot take their names.
func (s *Set) makeDir(path string) error {
	parent := filepath.Dir(filepath.Clean(path))
	if _, err := s.Disk.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == filepath.Clean(path) {
		return s.Disk.MakeDir(path)
	}
	if err := s.makeDir(parent); err != nil {
		return err
	}
	if err := s.Disk.MakeDir(path); err != nil {
		return err
	}
	return s.syncDir(parent)
}

func (s *Set) syncDir(path string) error {
	if s.noSync {
		return nil
	}
	return s.Disk.SyncDir(path)
}
