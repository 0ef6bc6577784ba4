package diskio

import (
	"container/list"
	"sync"
	"sync/atomic"

	"github.com/klamm/klamm/internal/capacity"
	"github.com/klamm/klamm/internal/vfs"
)

// Cache bounds the number of open files. It closes by the clock algorithm,
// so that using a file that is already open takes no lock but the file's own.
type Cache struct {
	Limit int
	// lent counts the ranges that hold a file open for a reader.
	lent atomic.Int64

	mu   sync.Mutex
	open list.List // of *handle; the front is next to be considered for closing
}

// ProcessCache serves every store that sets no bound of its own, because the
// limit that matters is the process's. Sockets get most of it.
var ProcessCache = sync.OnceValue(func() *Cache {
	return &Cache{Limit: capacity.Files(vfs.OpenFileLimit()).Logs()}
})

// Lend reports whether one more reader may hold a file open. If so, the reader
// must call TakeBack.
func (c *Cache) Lend() bool {
	if c.lent.Add(1) > int64(c.Limit/2) {
		c.TakeBack()
		return false
	}
	return true
}

// MayLend reports whether Lend would succeed now.
func (c *Cache) MayLend() bool { return c.lent.Load() < int64(c.Limit/2) }

// TakeBack ends what Lend began.
func (c *Cache) TakeBack() { c.lent.Add(-1) }

// admit counts a newly opened file, and closes idle ones to make up for it.
func (c *Cache) admit(h *Handle) {
	var idle []*Handle
	c.mu.Lock()
	for turns := 2 * c.open.Len(); turns > 0 && c.open.Len() >= c.Limit; turns-- {
		front := c.open.Front()
		if candidate := front.Value.(*Handle); candidate.lockIfIdle() {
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
