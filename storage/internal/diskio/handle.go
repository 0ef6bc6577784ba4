package diskio

import (
	"container/list"
	"errors"
	"sync"

	"github.com/klamm/klamm/internal/vfs"
)

// ErrRetired tells a reader that a segment has left its log.
var ErrRetired = errors.New("the segment is no longer part of the log")

// Handle stands for a file that is opened when it is needed.
type Handle struct {
	Cache *Cache
	FS    vfs.FS
	Path  string
	// failure is shared by all the files of a log, and so outlasts a handle.
	failure *FirstFailure

	mu      sync.Mutex
	file    vfs.File
	place   *list.Element
	users   int
	used    bool // since the cache last considered it
	retired bool
}

// Acquire returns the file, which stays open until Release.
func (h *Handle) Acquire() (vfs.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.retired {
		return nil, ErrRetired
	}
	if h.file == nil {
		if err := h.failure.err(); err != nil {
			return nil, err
		}
		file, err := h.FS.Open(h.Path)
		if err != nil {
			return nil, err
		}
		h.file = file
		h.Cache.admit(h)
	}
	h.users++
	h.used = true
	return h.file, nil
}

// Release ends what Acquire began.
func (h *Handle) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.users--
	h.closeIfDone()
}

// Retire refuses new users, so that the path may come to mean another file.
// Present users carry on, and the last one closes the file.
func (h *Handle) Retire() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retired = true
	h.closeIfDone()
}

// IsRetired reports whether Retire has been called.
func (h *Handle) IsRetired() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.retired
}

func (h *Handle) closeIfDone() {
	if !h.retired || h.users > 0 || h.file == nil {
		return
	}
	h.Cache.mu.Lock()
	h.Cache.open.Remove(h.place)
	h.Cache.mu.Unlock()
	h.close()
}

// close needs mu, so that no one opens the file again and syncs it before the
// outcome is known.
func (h *Handle) close() {
	h.failure.note(h.file.Close())
	h.file = nil
}

// lockIfIdle takes mu if the file has lain unused since the last call. It runs
// under the cache's lock, so it must not wait for the handle's.
func (h *Handle) lockIfIdle() bool {
	if !h.mu.TryLock() {
		return false
	}
	idle := h.users == 0 && !h.used
	if h.used = false; !idle {
		h.mu.Unlock()
	}
	return idle
}

func (h *Handle) use(operation func(vfs.File) error) error {
	file, err := h.Acquire()
	if err != nil {
		return err
	}
	defer h.Release()
	return operation(file)
}

// ReadAt implements io.ReaderAt.
func (h *Handle) ReadAt(buffer []byte, position int64) (int, error) {
	file, err := h.Acquire()
	if err != nil {
		return 0, err
	}
	defer h.Release()
	return file.ReadAt(buffer, position)
}

// Write puts data at a position in the file.
func (h *Handle) Write(data []byte, position int64) error {
	return h.use(func(file vfs.File) error {
		_, err := file.WriteAt(data, position)
		return err
	})
}

// Truncate cuts the file to a size.
func (h *Handle) Truncate(size int64) error {
	return h.use(func(file vfs.File) error { return file.Truncate(size) })
}

// Sync makes the file durable, unless a close or sync of any in its set has failed.
func (h *Handle) Sync() error {
	return h.use(func(file vfs.File) error { return h.failure.afterSync(file.Sync()) })
}
