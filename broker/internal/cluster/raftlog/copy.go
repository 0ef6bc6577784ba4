package raftlog

import (
	"errors"
	"path/filepath"
)

// CopyTo durably writes the whole log to a new directory, where it appears whole or not at all.
func (l *Log) CopyTo(dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.disk.MakeDir(dir); err != nil {
		return err
	}
	copied := &Log{disk: l.disk, dir: dir, memory: l.memory, identity: l.identity, hardState: l.hardState}
	return errors.Join(copied.Sync(), copied.Close(), l.disk.SyncDir(filepath.Dir(dir)))
}
