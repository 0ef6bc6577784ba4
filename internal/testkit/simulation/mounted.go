package simulation

import (
	"time"

	"github.com/klamm/klamm/internal/vfs"
)

// waitFunc holds up an operation on a disk, which may change something, and may be a sync.
type waitFunc func(changes, syncs bool)

// sync waits both before and after. So a crash may come before a sync has taken
// effect, and a sync does not cover what is written while it is on its way back.
func (wait waitFunc) sync(sync func() error) error {
	wait(true, true)
	defer wait(true, true)
	return sync()
}

// mounted is a disk as one process has it. The nemesis goes round it, to the files themselves.
type mounted struct {
	vfs.FS
	wait waitFunc
}

func (m mounted) Open(path string) (vfs.File, error) {
	m.wait(false, false)
	return m.wrap(m.FS.Open(path))
}

func (m mounted) Create(path string) (vfs.File, error) {
	m.wait(true, false)
	return m.wrap(m.FS.Create(path))
}

func (m mounted) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return mountedFile{file, m.wait}, nil
}

func (m mounted) Rename(from, to string) error { m.wait(true, false); return m.FS.Rename(from, to) }
func (m mounted) Remove(path string) error     { m.wait(true, false); return m.FS.Remove(path) }
func (m mounted) MakeDir(path string) error    { m.wait(true, false); return m.FS.MakeDir(path) }
func (m mounted) MakeNewDir(path string) error { m.wait(true, false); return m.FS.MakeNewDir(path) }

func (m mounted) SetModified(path string, modified time.Time) error {
	m.wait(true, false)
	return m.FS.SetModified(path, modified)
}

func (m mounted) SyncDir(dir string) error {
	return m.wait.sync(func() error { return m.FS.SyncDir(dir) })
}

func (m mounted) OpenVolume(dir string) vfs.Volume {
	return mountedVolume{m.FS.OpenVolume(dir), m.wait}
}

func (m mounted) Space(dir string) (totalBytes, usableBytes int64, err error) {
	_, usableBytes, err = m.FS.Space(dir)
	return diskBytes, min(usableBytes, freeBytes), err
}

type mountedVolume struct {
	vfs.Volume
	wait waitFunc
}

func (v mountedVolume) Sync() error { return v.wait.sync(v.Volume.Sync) }

type mountedFile struct {
	vfs.File
	wait waitFunc
}

func (f mountedFile) WriteAt(p []byte, position int64) (int, error) {
	f.wait(true, false)
	return f.File.WriteAt(p, position)
}

func (f mountedFile) Truncate(size int64) error { f.wait(true, false); return f.File.Truncate(size) }
func (f mountedFile) Sync() error               { return f.wait.sync(f.File.Sync) }
func (f mountedFile) SyncData() error           { return f.wait.sync(f.File.SyncData) }
