package vfs

import (
	"maps"
)

// Volume is a mounted file system that one call can sync as a whole.
type Volume interface {
	// Holds reports whether a path leads to this volume.
	Holds(path string) bool
	// Sync makes every name and byte on the volume durable. It fails if any write to
	// the volume has failed since it was opened, and the sync of each file then tells which.
	Sync() error
	Close() error
}

func (fs unsyncedFS) OpenVolume(string) Volume { return unsyncedVolume{} }

type unsyncedVolume struct{}

func (unsyncedVolume) Holds(string) bool { return true }
func (unsyncedVolume) Sync() error       { return nil }
func (unsyncedVolume) Close() error      { return nil }

// OpenVolume implements [FS].
func (m *Memory) OpenVolume(dir string) Volume { return memoryVolume{fs: m, dir: dir} }

type memoryVolume struct {
	unsyncedVolume
	fs  *Memory
	dir string
}

func (v memoryVolume) Sync() error {
	return v.fs.do(OpSync, v.dir, func() error {
		v.fs.root.syncAll()
		return nil
	})
}

func (n *node) syncAll() {
	n.syncContent()
	n.syncedEntries, n.changes = maps.Clone(n.entries), nil
	for _, child := range n.entries {
		child.syncAll()
	}
}
