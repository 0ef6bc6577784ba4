package server

import "encoding/binary"

// Postponed is the rest of a handler's work. Resume runs on the connection's
// goroutine, must not block, and may complete the response in place and use the
// call's Defer and Hangup.
type Postponed interface{ Resume() }

// Postpone leaves work until the requests of the same API that have already
// arrived have been handled too, so that they can share it. The call's Body
// stays valid until then. Only a request that overlaps may be postponed.
func (c *Call) Postpone(work Postponed) {
	if c.connection == nil {
		work.Resume()
		return
	}
	c.sequel.postponed = work
}

// Earlier returns the work that the request before this one has postponed, or nil.
func (c *Call) Earlier() Postponed {
	if c.connection == nil || len(c.connection.postponed) == 0 {
		return nil
	}
	return c.connection.postponed[len(c.connection.postponed)-1].work
}

// CatchUp resumes the work of earlier requests now. A handler whose API
// postpones calls it before it blocks, or does what must come after that work.
func (c *Call) CatchUp() {
	if c.connection != nil {
		c.connection.catchUp()
	}
}

// ResumeNow does the work that this call has postponed, after that of earlier requests.
func (c *Call) ResumeNow() {
	if work := c.sequel.postponed; work != nil {
		c.sequel.postponed = nil
		c.CatchUp()
		work.Resume()
	}
}

type postponedReply struct {
	reply reply
	work  Postponed
}

func (c *connection) catchUp() {
	sequel := &c.call.sequel
	finish := sequel.finish
	for i := range c.postponed {
		r := &c.postponed[i]
		sequel.finish = r.reply.finish
		r.work.Resume()
		r.reply.finish = sequel.finish
		c.send(&r.reply)
	}
	clear(c.postponed)
	c.postponed, sequel.finish = c.postponed[:0], finish
}

// mayGoOn reports whether the request after this one can be handled
// with work still postponed: it is of the same API, and getting to it neither
// blocks nor moves the buffer.
func (c *connection) mayGoOn() bool {
	next := c.reader.unread()[c.frameBytes:]
	if len(next) < 4+minRequestBytes || c.reader.isLarge() || c.call.sequel.hangup != nil || c.call.sequel.mute > 0 {
		return false
	}
	return int64(binary.BigEndian.Uint32(next)) <= int64(len(next)-4) && int16(binary.BigEndian.Uint16(next[4:])) == c.call.Header.Key &&
		len(c.postponed)+c.queued < maxQueuedReplies-1
}
