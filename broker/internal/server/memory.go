package server

import (
	"errors"

	"github.com/klamm/klamm/broker/internal/budget"
)

// What a handler does to keep its request within the memory budget. Under
// [Server.Run] it is the caller that counts, and these do nothing.

// Reserve waits until the request may use so many bytes beside its frame, in
// place of what it reserved before. They count until its reply has been written.
// After an error the connection is closing, and the handler should return nil.
func (c *Call) Reserve(bytes int) error {
	conn := c.connection
	if conn == nil || conn.work.Try(bytes) {
		return nil
	}
	conn.catchUp()
	conn.writer.tryFlush()
	// A wait for memory is not one of the handler's, which the watcher would call a stall.
	conn.unwatch()
	defer conn.watcher.state.Store(handling)
	err := conn.work.Take(conn.ctx, bytes)
	if errors.Is(err, budget.ErrNoRoom) {
		c.Hangup(err)
	}
	return err
}

// Reserved returns what the request has reserved.
func (c *Call) Reserved() int {
	if c.connection == nil {
		return 0
	}
	return c.connection.work.Bytes()
}

// ReleaseBody gives the frame's memory back before the handler waits. Nothing that
// points into the Body may be used or kept afterwards.
func (c *Call) ReleaseBody() {
	if conn := c.connection; conn != nil && len(conn.postponed) == 0 {
		conn.dropFrame()
	}
}

// MarkNode says that the connection is another node's, and so gives it the memory
// that clients cannot take.
func (c *Call) MarkNode() {
	if c.connection != nil {
		c.connection.account.MarkNode()
	}
}

// MemoryIsShort asks a handler that can choose how much to answer with to keep it small.
func (c *Call) MemoryIsShort() bool {
	return c.connection != nil && c.connection.server.options.Budget.Short()
}

// AttachBytes is Attach for a field of bytes that will not change, so that the
// reply needs no copy of them.
func (c *Call) AttachBytes(data []byte) []byte {
	const minBytes = 1 << 10
	if len(data) < minBytes {
		return data
	}
	return c.Attach(bytesPayload(data))
}

// dropFrame ends the use of the frame that is being handled. It may be called again.
func (c *connection) dropFrame() {
	if c.frameBytes > 0 {
		c.reader.discard(c.frameBytes)
		c.frameBytes, c.call.Body = 0, nil
	}
}

// park clears the way for other requests while this connection's waits. If too
// much is parked already, the wait counts as a stall.
func (c *connection) park() {
	if frame, work := c.reader.share.Park(), c.work.Park(); !frame || !work {
		c.account.Waiting.Begin()
	}
}

// evict closes a connection that holds up others.
func (c *connection) evict(reason error) {
	c.complain(reason)
	c.cancel(reason)
}
