package diskhealth

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/stripe"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// Wrap returns a file system whose writes to the monitor's directories are watched.
func (m *Monitor) Wrap(fs vfs.FS) vfs.FS { return watchedFS{fs, m} }

// target is what the monitor knows of a path.
type target struct {
	// dir is nil for a path outside the directories.
	dir *directory
	// essential says that writes may take space from the reserve.
	essential bool
	// coordinator says that the path is in a partition of the coordinators.
	coordinator bool
	// stripe is where the operations on the path are counted.
	stripe stripe.Index
}

func (m *Monitor) locate(path string) (t target) {
	t.stripe = m.stripes.Next()
	path, _ = filepath.Abs(path) // one that cannot be resolved matches none
	var below string
	for _, dir := range m.dirs {
		rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir.healthy.Path, string(filepath.Separator)))
		if found && (rest == "" || rest[0] == filepath.Separator) && (t.dir == nil || len(rest) < len(below)) {
			t.dir, below = dir, rest
		}
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(below, string(filepath.Separator)), string(filepath.Separator))
	if dash := strings.LastIndexByte(name, '-'); dash >= 0 {
		t.coordinator = protocol.IsInternalTopic(name[:dash])
	}
	// A topic may be named like the journal, but its files lie one level further down.
	isJournal := strings.HasPrefix(name, "klamm-journal.") && len(below) == len(name)+1
	t.essential = t.coordinator || name == "raft" || isJournal
	return t
}

// do runs an operation, which must be safe to repeat.
func (t target) do(of kind, operation func() error) error {
	if t.dir == nil {
		return operation()
	}
	defer t.dir.begin(of, t.stripe).Add(-1)
	err := operation()
	// A sync is never repeated: after one has failed, the next reports success for data that is gone.
	if err == nil || of == syncing || !vfs.IsFull(err) {
		return err
	}
	t.dir.noteFull()
	for bytes := int64(stepBytes); t.essential && vfs.IsFull(err) && t.dir.release(bytes); bytes *= 2 {
		err = operation()
	}
	return err
}

type watchedFS struct {
	vfs.FS
	monitor *Monitor
}

func (fs watchedFS) Open(path string) (vfs.File, error) {
	file, err := fs.FS.Open(path)
	if err != nil {
		return nil, err
	}
	return &watchedFile{file, fs.monitor.locate(path)}, nil
}

func (fs watchedFS) Create(path string) (vfs.File, error) {
	file := &watchedFile{target: fs.monitor.locate(path)}
	if err := file.do(writing, func() (err error) { file.File, err = fs.FS.Create(path); return err }); err != nil {
		return nil, err
	}
	return file, nil
}

// Rename is always essential, since that is how the deletion of a log begins.
func (fs watchedFS) Rename(from, to string) error {
	t := target{dir: fs.monitor.locate(to).dir, essential: true}
	return t.do(writing, func() error { return fs.FS.Rename(from, to) })
}

func (fs watchedFS) Remove(path string) error {
	return fs.monitor.locate(path).do(working, func() error { return fs.FS.Remove(path) })
}

func (fs watchedFS) MakeDir(path string) error {
	return fs.monitor.locate(path).do(writing, func() error { return fs.FS.MakeDir(path) })
}

func (fs watchedFS) MakeNewDir(path string) error {
	return fs.monitor.locate(path).do(writing, func() error { return fs.FS.MakeNewDir(path) })
}

func (fs watchedFS) SetModified(path string, modified time.Time) error {
	return fs.monitor.locate(path).do(writing, func() error { return fs.FS.SetModified(path, modified) })
}

func (fs watchedFS) SyncDir(dir string) error {
	return fs.monitor.locate(dir).do(syncing, func() error { return fs.FS.SyncDir(dir) })
}

type watchedFile struct {
	vfs.File
	target
}

func (f *watchedFile) WriteAt(data []byte, position int64) (n int, err error) {
	err = f.do(writing, func() (err error) { n, err = f.File.WriteAt(data, position); return err })
	if f.coordinator {
		f.dir.noteCoordinatorBytes(n)
	}
	return n, err
}

func (f *watchedFile) Truncate(size int64) error {
	return f.do(writing, func() error { return f.File.Truncate(size) })
}

func (f *watchedFile) Reserve(position, length int64) (supported bool) {
	_ = f.do(writing, func() error { supported = f.File.Reserve(position, length); return nil })
	return supported
}

func (f *watchedFile) Sync() error     { return f.timeSync(f.File.Sync) }
func (f *watchedFile) SyncData() error { return f.timeSync(f.File.SyncData) }

// Close counts as a sync, which it is on NFS.
func (f *watchedFile) Close() error { return f.do(syncing, f.File.Close) }
