package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// OS is the operating system's file system.
var OS FS = osFS{}

type osFS struct{}

func (osFS) Open(path string) (File, error)   { return wrap(openFile(path, false)) }
func (osFS) Create(path string) (File, error) { return wrap(openFile(path, true)) }
func (osFS) Remove(path string) error         { return os.RemoveAll(path) }
func (osFS) MakeDir(path string) error        { return os.MkdirAll(path, 0o755) }
func (osFS) MakeNewDir(path string) error     { return os.Mkdir(path, 0o755) }

func (osFS) SetModified(path string, modified time.Time) error {
	return os.Chtimes(path, time.Time{}, modified)
}

func (osFS) Stat(path string) (Info, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return Info{Name: info.Name(), IsDir: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}, nil
}

func (o osFS) List(dir string) ([]Info, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, entry := range entries {
		info, err := o.Stat(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue // removed since it was listed
		}
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

type osFile struct{ *os.File }

func (f osFile) OS() *os.File { return f.File }

func wrap(file *os.File, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}
