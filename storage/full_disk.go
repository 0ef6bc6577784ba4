package storage

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/klamm/klamm/internal/vfs"
)

// fullDiskPause is how long one log's finding that a disk is full stands for all the others.
const fullDiskPause = time.Second

// fullDisks keeps thousands of logs from each trying to write a checkpoint to a full disk.
// Such a failure is slow, since a file system commits its own journal before it gives up.
type fullDisks struct {
	// findings holds a fullDisk for each log directory that has been found full.
	findings sync.Map
}

type fullDisk struct {
	err error
	at  time.Time
}

// unlessFull runs work that only shortens the next start, or fails it untried if the
// log's disk has just been found full. It needs diskMu.
func (l *logCore) unlessFull(work func() error) error {
	findings, logDir := &l.store.fullDisks.findings, filepath.Dir(l.dir.Path)
	if found, ok := findings.Load(logDir); ok && time.Since(found.(fullDisk).at) < fullDiskPause {
		return found.(fullDisk).err
	}
	err := work()
	if vfs.IsFull(err) {
		findings.Store(logDir, fullDisk{err, time.Now()})
	}
	return err
}
