package storage

import (
	"container/list"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/klamm/klamm/internal/vfs"
)

// fileCache bounds the number of open files. It closes by the clock algorithm,
// so that using a file that is already open takes no lock but the file's own.
type fileCache struct {
	limit int
	// lent counts the ranges that hold a file open for a reader.
	lent atomic.Int64

	mu   sync.Mutex
	open list.List // of *handle; the front is next to be considered for closing
}

// processFiles serves every store that sets no bound of its own, because the
// limit that matters is the process's. Sockets get most of it.
var processFiles = sync.OnceValue(func() *fileCache {
	return &fileCache{limit: min(vfs.OpenFileLimit()/4, 1<<16)}
})

// lend reports whether one more reader may hold a file open. If so, the reader
// must call takeBack.
func (c *fileCache) lend() bool {
	if c.lent.Add(1) > int64(c.limit/2) {
		c.takeBack()
		return false
	}
	return true
}

func (c *fileCache) takeBack() { c.lent.Add(-1) }

// admit counts a newly opened file, and closes idle ones to make up for it.
func (c *fileCache) admit(h *handle) {
	var idle []*handle
	c.mu.Lock()
	for turns := 2 * c.open.Len(); turns > 0 && c.open.Len() >= c.limit; turns-- {
		front := c.open.Front()
		if candidate := front.Value.(*handle); candidate.lockIfIdle() {
			idle = append(idle, candidate)
			c.open.Remove(front)
		} else {
			c.open.MoveToBack(front)
		}
	}
	h.place = c.open.PushBack(h)
	c.mu.Unlock()
	for _, locked := range idle {
		locked.close()
		locked.mu.Unlock()
	}
}

// closeFailure remembers the first error from closing or syncing any of a set of
// files. A failed write is reported once, by NFS at the close, and to no later sync.
type closeFailure struct {
	first atomic.Pointer[error]
	// notify, if set, may be called under any lock.
	notify func(error)
}

func (c *closeFailure) note(err error) {
	if err == nil {
		return
	}
	if err = fmt.Errorf("%w: %w", errSyncFailed, err); c.first.CompareAndSwap(nil, &err) && c.notify != nil {
		c.notify(err)
	}
}

// afterSync takes in the outcome of a sync, and returns the one to go by.
func (c *closeFailure) afterSync(err error) error {
	if c == nil || vfs.IsOutOfFiles(err) {
		return syncFailure(err)
	}
	c.note(err)
	return c.err()
}

func (c *closeFailure) err() error {
	if first := c.first.Load(); first != nil {
		return *first
	}
	return nil
}

// errRetired tells a reader that a segment has left its log.
var errRetired = errors.New("the segment is no longer part of the log")

// handle stands for a file that is opened when it is needed.
type handle struct {
	cache *fileCache
	fs    vfs.FS
	path  string
	// closes is shared by all the files of a log, and so outlasts a handle.
	closes *closeFailure

	mu      sync.Mutex
	file    vfs.File
	place   *list.Element
	users   int
	used    bool // since the cache last considered it
	retired bool
}

// acquire returns the file, which stays open until release.
func (h *handle) acquire() (vfs.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.retired {
		return nil, errRetired
	}
	if h.file == nil {
		if err := h.closes.err(); err != nil {
			return nil, err
		}
		file, err := h.fs.Open(h.path)
		if err != nil {
			return nil, err
		}
		h.file = file
		h.cache.admit(h)
	}
	h.users++
	h.used = true
	return h.file, nil
}

func (h *handle) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.users--
	h.closeIfDone()
}

// retire refuses new users, so that the path may come to mean another file.
// Present users carry on, and the last one closes the file.
func (h *handle) retire() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retired = true
	h.closeIfDone()
}

func (h *handle) isRetired() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.retired
}

func (h *handle) closeIfDone() {
	if !h.retired || h.users > 0 || h.file == nil {
		return
	}
	h.cache.mu.Lock()
	h.cache.open.Remove(h.place)
	h.cache.mu.Unlock()
	h.close()
}

// close needs mu, so that no one opens the file again and syncs it before the
// outcome is known.
func (h *handle) close() {
	h.closes.note(h.file.Close())
	h.file = nil
}

// lockIfIdle takes mu if the file has lain unused since the last call. It runs
// under the cache's lock, so it must not wait for the handle's.
func (h *handle) lockIfIdle() bool {
	if !h.mu.TryLock() {
		return false
	}
	idle := h.users == 0 && !h.used
	if h.used = false; !idle {
		h.mu.Unlock()
	}
	return idle
}

func (h *handle) use(operation func(vfs.File) error) error {
	file, err := h.acquire()
	if err != nil {
		return err
	}
	defer h.release()
	return operation(file)
}

// ReadAt implements io.ReaderAt.
func (h *handle) ReadAt(buffer []byte, position int64) (int, error) {
	file, err := h.acquire()
	if err != nil {
		return 0, err
	}
	defer h.release()
	return file.ReadAt(buffer, position)
}

func (h *handle) write(data []byte, position int64) error {
	return h.use(func(file vfs.File) error {
		_, err := file.WriteAt(data, position)
		return err
	})
}

func (h *handle) truncate(size int64) error {
	return h.use(func(file vfs.File) error { return file.Truncate(size) })
}

func (h *handle) sync() error {
	return h.use(func(file vfs.File) error { return h.closes.afterSync(file.Sync()) })
}
