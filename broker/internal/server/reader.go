package server

import (
	"context"
	"net"
	"time"

	"github.com/klamm/klamm/broker/internal/budget"
)

// maxEarnedBytes caps the buffer that a connection gets on a request's claim
// alone, for having sent as much before. That spares a steady producer the
// copying of a growing buffer.
const maxEarnedBytes = 16 << 20

// reader buffers a connection's incoming bytes. It belongs to the connection's goroutine.
type reader struct {
	conn net.Conn
	// readIdle waits for bytes without holding a buffer, and then takes one.
	readIdle func() error
	deadline lazyDeadline
	// share counts the buffer.
	share budget.Share
	stall *budget.Stall

	buffer     *[]byte // nil while nothing is unread
	start, end int
	// idleBytes is the buffer to begin with, judging by the last one's use.
	idleBytes int
	earned    int
	// ahead is what a watcher read while a handler held the buffer.
	ahead []byte
}

func (r *reader) open(conn net.Conn, account *budget.Account) {
	r.conn, r.share, r.stall = conn, account.Share(), &account.Reading
	if r.readIdle = r.socketIdleReader(); r.readIdle != nil {
		return
	}
	first := make([]byte, 256)
	r.readIdle = func() error {
		n, err := conn.Read(first)
		if n == 0 {
			return err
		}
		r.buffer = takeBuffer(r.idleBytes)
		r.end = copy(*r.buffer, first[:n])
		return nil
	}
}

func (r *reader) unread() []byte {
	if r.buffer == nil {
		return nil
	}
	return (*r.buffer)[r.start:r.end]
}

// discard drops bytes that have been served.
func (r *reader) discard(size int) {
	r.earned = min(r.earned+size, maxEarnedBytes)
	if r.start += size; r.start == r.end {
		if r.idleBytes = min(2*r.end, sharedBufferBytes); r.isLarge() {
			r.idleBytes = 0 // the next is likely to be large too, and may have to wait for its buffer
		}
		r.release()
	} else if left := r.end - r.start; r.isLarge() && left <= sharedBufferBytes {
		// The start of the next request must not keep a large buffer on the books.
		r.moveTo(takeBuffer(left))
		r.share.Release()
		r.share.Set(len(*r.buffer))
	}
}

// isLarge reports whether the buffer was taken for one large request.
func (r *reader) isLarge() bool { return r.buffer != nil && len(*r.buffer) > sharedBufferBytes }

func (r *reader) release() {
	if r.buffer != nil {
		giveBuffer(r.buffer)
	}
	r.buffer, r.start, r.end = nil, 0, 0
	r.share.Release()
}

func (r *reader) moveTo(buffer *[]byte) {
	r.start, r.end = 0, copy(*buffer, r.unread())
	if r.buffer != nil && r.buffer != buffer {
		giveBuffer(r.buffer)
	}
	r.buffer = buffer
}

// readMore reads once, on the way to having want bytes unread.
func (r *reader) readMore(ctx context.Context, want int, timeout time.Duration) error {
	if len(r.ahead) == 0 && r.buffer == nil {
		r.extendDeadline(timeout)
		err := r.readIdle()
		if r.buffer != nil {
			r.share.Set(len(*r.buffer))
		}
		return err
	}
	if err := r.makeRoom(ctx, want); err != nil {
		return err
	}
	room := (*r.buffer)[r.end:]
	if r.isLarge() {
		// Reading on into the next request would only mean copying it later.
		room = room[:min(len(room), want-len(r.unread()))]
	}
	if len(r.ahead) > 0 {
		n := copy(room, r.ahead)
		r.end += n
		if r.ahead = r.ahead[n:]; len(r.ahead) == 0 {
			r.ahead = nil
		}
		return nil
	}
	r.extendDeadline(timeout)
	r.stall.Begin()
	n, err := r.conn.Read(room)
	r.stall.Moved(n)
	if r.end += n; n > 0 {
		return nil
	}
	return err
}

func (r *reader) makeRoom(ctx context.Context, want int) error {
	if r.buffer == nil {
		r.buffer = takeBuffer(len(r.ahead))
		r.share.Set(len(*r.buffer))
		return nil
	}
	size, held := len(*r.buffer), r.end-r.start
	target := min(want, max(r.earned, 2*held))
	if r.end == size && size < sharedBufferBytes {
		target = max(target, 2*size) // small requests come faster than the buffer takes them
	}
	switch {
	case target > size:
		return r.grow(ctx, target, want)
	case r.start > 0:
		r.moveTo(r.buffer)
	}
	return nil
}

// grow moves to a buffer of target bytes, on the way to want. If memory is short it
// waits for all of want at once, or the budget would fill with halves of requests.
func (r *reader) grow(ctx context.Context, target, want int) error {
	if target >= want || !r.share.TryPart(bufferSize(target), want) {
		if target = max(target, want); !r.share.Try(bufferSize(target)) {
			if want <= len(*r.buffer) {
				r.moveTo(r.buffer) // a larger one would only have saved reads
				return nil
			}
			r.stall.End() // the wait is not the client's fault
			if err := r.share.Take(ctx, bufferSize(target)); err != nil {
				return err
			}
		}
	}
	r.moveTo(takeBuffer(target))
	return nil
}

func (r *reader) extendDeadline(timeout time.Duration) {
	if r.deadline.extend(timeout) {
		_ = r.conn.SetReadDeadline(r.deadline.at) // the read reports a closed connection
	}
}

// lazyDeadline lets a deadline run slightly late, so that a busy connection
// seldom pays for moving its timer.
type lazyDeadline struct{ at time.Time }

// extend reports whether the deadline has changed.
func (d *lazyDeadline) extend(timeout time.Duration) bool {
	slack := min(timeout/16, time.Second)
	if left := time.Until(d.at); timeout <= left && left <= timeout+slack {
		return false
	}
	d.at = time.Now().Add(timeout + slack)
	return true
}
