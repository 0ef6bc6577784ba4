package server

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/klamm/klamm/broker/internal/budget"
)

// readSize reads a frame's size prefix, and refuses a wrong one before any more arrives.
func (c *connection) readSize(minBytes int) (int, error) {
	if err := c.fill(4); err != nil {
		return 0, err
	}
	prefix := c.reader.unread()[:4]
	size := int(int32(binary.BigEndian.Uint32(prefix)))
	limit, key := c.rules.maxRequestBytes, "socket.request.max.bytes"
	if !c.Session.LoggedIn() {
		limit, key = c.rules.maxLoginBytes, "sasl.server.max.receive.size"
	}
	switch {
	case minBytes <= size && size <= limit:
		return size, nil
	case isHTTP(prefix):
		return 0, badInput{errors.New("the client speaks HTTP, and this port speaks Kafka's protocol")}
	case isTLS(prefix):
		return 0, badInput{errors.New("the client speaks TLS, and this listener does not; check the client's security.protocol")}
	case size < minBytes:
		return 0, badInput{fmt.Errorf("no request has the size %d", size)}
	}
	return 0, badInput{fmt.Errorf("a request of %d bytes exceeds the %s of %d", size, key, limit)}
}

func isHTTP(prefix []byte) bool {
	switch string(prefix) {
	case "GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI", "PATC", "CONN", "PRI ":
		return true
	}
	return false
}

// isTLS recognizes a handshake record of any version.
func isTLS(prefix []byte) bool { return prefix[0] == 0x16 && prefix[1] == 0x03 }

// fill reads until want bytes are at hand, flushing replies first if it must read at all.
func (c *connection) fill(want int) error {
	if len(c.reader.unread()) >= want {
		return nil
	}
	c.writer.tryFlush()
	c.readAt = 0
	defer c.account.Reading.End()

	var since time.Time
	for held := len(c.reader.unread()); held < want; held = len(c.reader.unread()) {
		timeout := c.rules.idleTimeout
		if held > 0 {
			if since.IsZero() {
				since = time.Now()
			}
			// A trickle of bytes does not keep a request open for ever.
			timeout = min(stallTimeout, timeout-time.Since(since))
		}
		if !c.Session.LoggedIn() {
			timeout = min(timeout, time.Until(c.loginBy))
		}
		err := c.reader.readMore(c.ctx, want, timeout)
		timedOut := errors.Is(err, os.ErrDeadlineExceeded)
		switch {
		case err == nil:
		case errors.Is(err, budget.ErrNoRoom):
			return badInput{err}
		case errors.As(err, new(badInput)) || c.ctx.Err() != nil:
			return err
		case timedOut && !c.Session.LoggedIn():
			return badInput{fmt.Errorf("the client did not log in within %s", loginTimeout)}
		case timedOut && held > 0:
			return badInput{fmt.Errorf("the client stalled %d bytes into a request", held)}
		case held > 0 && string(c.reader.unread()) == "\n":
			return err // a health check of the form echo > /dev/tcp/HOST/PORT
		case held > 0:
			return badInput{fmt.Errorf("the client disconnected %d bytes into a request", held)}
		case timedOut && c.queue.length() > 0:
			// A client that waits for its reply is not idle.
		default:
			return err
		}
	}
	return nil
}
