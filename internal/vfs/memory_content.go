package vfs

import (
	"slices"
	"time"
)

// content is what a file of a [Memory] holds, in the cache or on the disk. An overwrite
// and its sync cost only the bytes that change, and a crash image copies none.
type content struct {
	data     []byte
	modified time.Time
	// shared says that another content has the same bytes, so they are copied before they change.
	shared bool
}

// share returns a copy that does not follow later changes.
func (c *content) share() content {
	c.shared = true
	return content{slices.Clip(c.data), c.modified, true}
}

func (c *content) resize(size int64) {
	if more := size - int64(len(c.data)); more >= 0 {
		c.data = append(c.data, make([]byte, more)...)
	} else {
		c.data = c.data[:size:size]
	}
}

func (c *content) write(p []byte, position int64) {
	if c.shared && len(p) > 0 && position < int64(len(c.data)) {
		c.data, c.shared = slices.Clone(c.data), false
	}
	c.resize(max(int64(len(c.data)), position+int64(len(p))))
	copy(c.data[position:], p)
}

func (n *node) dirty(from, to int64) {
	if n.dirtyFrom == n.dirtyTo {
		n.dirtyFrom, n.dirtyTo = from, to
	}
	n.dirtyFrom, n.dirtyTo = min(n.dirtyFrom, from), max(n.dirtyTo, to)
}

func (n *node) truncate(size int64) {
	if held := int64(len(n.content.data)); size < held {
		n.dirty(size, held)
	}
	n.content.resize(size)
	n.content.modified = time.Now()
}

func (n *node) syncContent() {
	size := int64(len(n.content.data))
	from, to := min(n.dirtyFrom, size), min(n.dirtyTo, size)
	n.syncedContent.write(n.content.data[from:to], from)
	n.syncedContent.resize(size)
	n.syncedContent.modified, n.dirtyFrom, n.dirtyTo = n.content.modified, 0, 0
}
