package server

import (
	"errors"
	"os"
	"sync/atomic"
	"time"
)

// watchDelay spares short waits, which are most, the cost of a watcher.
const watchDelay = 100 * time.Millisecond

// watcher notices a disconnect while the connection's goroutine waits in a
// handler. The only way to notice one is to read, so it keeps what it reads for
// the reader.
type watcher struct {
	state atomic.Int32
	timer *time.Timer
	ended chan struct{}
}

const (
	betweenRequests = iota
	handling
	handlingAndWatched
)

// watch may be called from any goroutine, at any time.
func (c *connection) watch() {
	if c.watcher.state.CompareAndSwap(handling, handlingAndWatched) {
		c.watcher.timer.Reset(watchDelay)
	}
}

// unwatch returns once the reader is the connection's own again.
func (c *connection) unwatch() {
	if c.watcher.state.Swap(betweenRequests) != handlingAndWatched || c.watcher.timer.Stop() {
		return
	}
	_ = c.reader.conn.SetReadDeadline(time.Unix(1, 0))
	<-c.watcher.ended
	c.account.Waiting.End()
	c.reader.deadline = lazyDeadline{}
}

func (c *connection) readAhead() {
	defer func() { c.watcher.ended <- struct{}{} }()
	c.park()
	// The state is checked after this, so it cannot undo unwatch's deadline unseen.
	_ = c.reader.conn.SetReadDeadline(time.Time{})

	chunk := make([]byte, 256)
	for c.watcher.state.Load() == handlingAndWatched && len(c.reader.ahead) < sharedBufferBytes-len(chunk) {
		n, err := c.reader.conn.Read(chunk)
		c.reader.ahead = append(c.reader.ahead, chunk[:n]...)
		if err != nil {
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				c.cancel(err)
			}
			return
		}
	}
}
