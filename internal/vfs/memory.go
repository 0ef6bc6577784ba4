package vfs

import (
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Op names an operation for [Memory.Intercept].
type Op string

// The operations of a file system and its files.
const (
	OpOpen     Op = "open"
	OpCreate   Op = "create"
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
	OpMakeDir  Op = "mkdir"
	OpList     Op = "list"
	OpStat     Op = "stat"
	OpTouch    Op = "touch"
	OpSyncDir  Op = "syncdir"
	OpRead     Op = "read"
	OpWrite    Op = "write"
	OpTruncate Op = "truncate"
	OpSync     Op = "sync"
)

// Memory is a file system in memory that knows which of its contents are synced.
type Memory struct {
	mu        sync.Mutex
	root      *node
	capacity  int64
	openFiles int
	bytesRead int64
	intercept func(Op, string) error
}

// node is a file or, if it has entries, a directory.
type node struct {
	content, syncedContent content
	entries, syncedEntries map[string]*node
	// changes lead from syncedEntries to entries.
	changes []change
	// Only between these positions can content differ from syncedContent, but for its size.
	dirtyFrom, dirtyTo int64
}

// change is one atomic step in a directory: a name goes, a name comes, or both.
type change struct {
	removed, added string
	node           *node
}

func (c change) applyTo(entries map[string]*node) {
	delete(entries, c.removed)
	if c.node != nil {
		entries[c.added] = c.node
	}
}

func (n *node) change(c change) {
	c.applyTo(n.entries)
	n.changes = append(n.changes, c)
}

func (n *node) info(name string) Info {
	return Info{Name: name, IsDir: n.entries != nil, Size: int64(len(n.content.data)), Modified: n.content.modified}
}

func (n *node) usedBytes() int64 {
	used := int64(len(n.content.data))
	for _, child := range n.entries {
		used += child.usedBytes()
	}
	return used
}

func newDir() *node { return &node{entries: map[string]*node{}, syncedEntries: map[string]*node{}} }

// NewMemory returns an empty file system of unlimited size.
func NewMemory() *Memory { return &Memory{root: newDir(), capacity: math.MaxInt64} }

// Intercept has hook called before each operation, with no lock held. An error
// from it fails the operation, which then has no effect. Nil removes the hook.
func (m *Memory) Intercept(hook func(op Op, path string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intercept = hook
}

// SetFree leaves room for so many more bytes. A write that does not fit stores
// what does, and fails as on a full disk. With math.MaxInt64 there is no limit.
func (m *Memory) SetFree(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	used := m.root.usedBytes()
	m.capacity = used + min(bytes, math.MaxInt64-used)
}

// OpenFiles returns the number of files that are open.
func (m *Memory) OpenFiles() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.openFiles
}

// BytesRead returns how much has been read so far.
func (m *Memory) BytesRead() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bytesRead
}

// do runs one operation, under the lock, unless the hook refuses it.
func (m *Memory) do(op Op, path string, operation func() error) (err error) {
	m.mu.Lock()
	hook := m.intercept
	m.mu.Unlock()
	if hook != nil {
		err = hook(op, path)
	}
	if err == nil {
		m.mu.Lock()
		err = operation()
		m.mu.Unlock()
	}
	if err != nil {
		return &fs.PathError{Op: string(op), Path: path, Err: err}
	}
	return nil
}

// at runs an operation on the node at path, which must exist.
func (m *Memory) at(op Op, path string, operation func(*node) error) error {
	return m.do(op, path, func() error {
		if n := m.find(path); n != nil {
			return operation(n)
		}
		return fs.ErrNotExist
	})
}

func names(path string) []string {
	return strings.FieldsFunc(filepath.Clean(path), func(r rune) bool { return r == filepath.Separator })
}

func (m *Memory) find(path string) *node {
	n := m.root
	for _, name := range names(path) {
		if n = n.entries[name]; n == nil {
			return nil
		}
	}
	return n
}

// Open implements [FS].
func (m *Memory) Open(path string) (file File, err error) {
	err = m.at(OpOpen, path, func(n *node) error {
		file = m.open(n, path)
		return nil
	})
	return file, err
}

// Create implements [FS].
func (m *Memory) Create(path string) (file File, err error) {
	err = m.do(OpCreate, path, func() error {
		dir, n := m.find(filepath.Dir(path)), m.find(path)
		if dir == nil || dir.entries == nil {
			return fs.ErrNotExist
		}
		if n == nil {
			n = &node{}
			dir.change(change{added: filepath.Base(path), node: n})
		}
		n.truncate(0)
		file = m.open(n, path)
		return nil
	})
	return file, err
}

// Rename implements [FS].
func (m *Memory) Rename(from, to string) error {
	return m.at(OpRename, from, func(n *node) error {
		if filepath.Dir(from) != filepath.Dir(to) {
			return syscall.EXDEV
		}
		if target := m.find(to); target != nil && target.entries != nil {
			return fs.ErrExist
		}
		m.find(filepath.Dir(from)).change(change{removed: filepath.Base(from), added: filepath.Base(to), node: n})
		return nil
	})
}

// Remove implements [FS].
func (m *Memory) Remove(path string) error {
	return m.do(OpRemove, path, func() error {
		if m.find(path) != nil {
			m.find(filepath.Dir(path)).change(change{removed: filepath.Base(path)})
		}
		return nil
	})
}

// MakeDir implements [FS].
func (m *Memory) MakeDir(path string) error {
	return m.do(OpMakeDir, path, func() error {
		dir := m.root
		for _, name := range names(path) {
			if dir.entries[name] == nil {
				dir.change(change{added: name, node: newDir()})
			}
			if dir = dir.entries[name]; dir.entries == nil {
				return syscall.ENOTDIR
			}
		}
		return nil
	})
}

// MakeNewDir implements [FS].
func (m *Memory) MakeNewDir(path string) error {
	return m.do(OpMakeDir, path, func() error {
		parent := m.find(filepath.Dir(path))
		switch {
		case parent == nil || parent.entries == nil:
			return fs.ErrNotExist
		case m.find(path) != nil:
			return fs.ErrExist
		}
		parent.change(change{added: filepath.Base(path), node: newDir()})
		return nil
	})
}

// List implements [FS].
func (m *Memory) List(dir string) (infos []Info, err error) {
	err = m.at(OpList, dir, func(n *node) error {
		for _, name := range slices.Sorted(maps.Keys(n.entries)) {
			infos = append(infos, n.entries[name].info(name))
		}
		return nil
	})
	return infos, err
}

// Stat implements [FS].
func (m *Memory) Stat(path string) (info Info, err error) {
	err = m.at(OpStat, path, func(n *node) error {
		info = n.info(filepath.Base(path))
		return nil
	})
	return info, err
}

// SetModified implements [FS].
func (m *Memory) SetModified(path string, modified time.Time) error {
	return m.at(OpTouch, path, func(n *node) error {
		n.content.modified = modified
		return nil
	})
}

// SyncDir implements [FS].
func (m *Memory) SyncDir(dir string) error {
	return m.at(OpSyncDir, dir, func(n *node) error {
		n.syncedEntries, n.changes = maps.Clone(n.entries), nil
		return nil
	})
}

// Space implements [FS].
func (m *Memory) Space(dir string) (totalBytes, usableBytes int64, err error) {
	err = m.at(OpStat, dir, func(*node) error {
		totalBytes, usableBytes = m.capacity, m.capacity-m.root.usedBytes()
		return nil
	})
	return totalBytes, usableBytes, err
}
