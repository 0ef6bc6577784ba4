package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// maxDirNumber bounds how many topics may differ only in case on such a disk.
const maxDirNumber = 1000

// takeName has take try the names that a partition's directory may have beside
// d, until one does not fail with [fs.ErrExist].
func takeName(d diskio.Dir, take func(path string) error) (diskio.Dir, error) {
	name, _, _ := strings.Cut(d.Name(), format.NumberSign)
	plain := filepath.Join(filepath.Dir(d.Path), name)
	d.Path = plain
	for number := 1; ; number++ {
		if err := take(d.Path); !errors.Is(err, fs.ErrExist) {
			return d, err
		}
		d.Path = plain + format.NumberSign + strconv.Itoa(number)
		if len(d.Name()) > maxNameBytes || number > maxDirNumber {
			return d, fmt.Errorf("%s is taken by a topic that differs only in letter case, which this disk ignores, and no other name is free or short enough; use another topic name", plain)
		}
		if number == 1 {
			// A deleted log of this partition must not come back beside its successor.
			if err := d.SyncParent(); err != nil {
				return d, err
			}
		}
	}
}

// makeDirectory gives a new log a directory that is its alone.
func (l *Log) makeDirectory() error {
	if l.ownsDir {
		return l.dir.FS.MakeDir(l.dir.Path)
	}
	dir, err := takeName(l.dir, func(path string) error {
		l.store.naming.RLock()
		defer l.store.naming.RUnlock()
		return l.dir.FS.MakeNewDir(path)
	})
	if err != nil {
		return err
	}
	if dir.Path != l.dir.Path {
		l.relocate(dir)
	}
	l.ownsDir = true
	return nil
}

// renameIntoPlace gives a staged copy a name of its partition's. A rename would
// replace a directory that is still empty, so none may be made meanwhile.
func (s *Store) renameIntoPlace(staged, target diskio.Dir) (diskio.Dir, error) {
	return takeName(target, func(path string) error {
		s.naming.Lock()
		defer s.naming.Unlock()
		if _, err := s.fs.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, fs.ErrExist)
		}
		return s.fs.Rename(staged.Path, path)
	})
}
