package vfs

import (
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"
	"time"
)

type memoryFile struct {
	fs     *Memory
	node   *node
	path   string
	closed bool
}

func (m *Memory) open(n *node, path string) File {
	m.openFiles++
	return &memoryFile{fs: m, node: n, path: path}
}

func (f *memoryFile) do(op Op, operation func(*content) error) error {
	return f.fs.do(op, f.path, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return operation(&f.node.content)
	})
}

func (f *memoryFile) ReadAt(p []byte, position int64) (n int, err error) {
	err = f.do(OpRead, func(c *content) error {
		n = copy(p, c.data[min(position, int64(len(c.data))):])
		f.fs.bytesRead += int64(n)
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *memoryFile) WriteAt(p []byte, position int64) (n int, err error) {
	err = f.do(OpWrite, func(c *content) (err error) {
		if size := int64(len(c.data)); f.fs.capacity != math.MaxInt64 && position+int64(len(p)) > size {
			room := max(0, size-position+max(0, f.fs.capacity-f.fs.root.usedBytes()))
			if room < int64(len(p)) {
				p, err = p[:room], syscall.ENOSPC
			}
		}
		c.write(p, position)
		f.node.dirty(position, position+int64(len(p)))
		n, c.modified = len(p), time.Now()
		return err
	})
	return n, err
}

func (f *memoryFile) Truncate(size int64) error {
	return f.do(OpTruncate, func(*content) error {
		f.node.truncate(size)
		return nil
	})
}

func (f *memoryFile) Sync() error {
	return f.do(OpSync, func(*content) error {
		f.node.syncContent()
		return nil
	})
}

func (f *memoryFile) SyncData() error { return f.Sync() }

func (f *memoryFile) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	f.fs.openFiles--
	return nil
}

func (*memoryFile) Reserve(int64, int64) bool { return true }
func (*memoryFile) OS() *os.File              { return nil }
