package network

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// conn is one end of a connection.
type conn struct {
	process *Process
	in, out *stream
	// reading lets one goroutine at a time wait for the stream.
	reading       sync.Mutex
	writeDeadline time.Time
	// end is what a close tells the other side.
	end error
}

func passed(deadline, now time.Time) bool { return !deadline.IsZero() && !deadline.After(now) }

func (c *conn) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	defer c.process.AwaitResume()
	mu, s := &c.process.network.mu, c.in
	mu.Lock()
	defer mu.Unlock()
	for {
		now := time.Now()
		s.receive(now)
		switch {
		case s.closed:
			return 0, failure("read", net.ErrClosed)
		case passed(s.deadline, now):
			return 0, failure("read", os.ErrDeadlineExceeded)
		case s.arrived.Len() > 0:
			return s.arrived.Read(p)
		case errors.Is(s.end, io.EOF):
			return 0, io.EOF
		case s.end != nil:
			return 0, failure("read", s.end)
		}
		s.waiting = true
		s.setAlarm()
		mu.Unlock()
		<-s.alarm.C
		mu.Lock()
		s.waiting = false
	}
}

func (c *conn) Write(p []byte) (int, error) {
	c.process.AwaitResume()
	c.process.network.mu.Lock()
	defer c.process.network.mu.Unlock()
	now := time.Now()
	c.in.receive(now)
	if c.in.arrived.Len() > 0 || c.in.end != nil {
		c.in.setAlarm()
	}
	switch {
	case c.in.closed:
		return 0, failure("write", net.ErrClosed)
	case passed(c.writeDeadline, now):
		return 0, failure("write", os.ErrDeadlineExceeded)
	case c.in.end != nil:
		return 0, failure("write", syscall.EPIPE)
	}
	data := slices.Clone(p)
	if len(data) > 1 && c.out.luck.IntN(50) == 0 {
		split := 1 + c.out.luck.IntN(len(data)-1)
		c.out.send(data[:split], nil)
		data = data[split:]
	}
	c.out.send(data, nil)
	return len(p), nil
}

func (c *conn) Close() error { return c.process.close(c) }

func (c *conn) shut() {
	if c.in.closed {
		return
	}
	delete(c.process.sockets, c)
	delete(c.process.network.streams, c.in)
	c.in.closed = true
	c.in.setAlarm()
	if !errors.Is(c.end, io.EOF) {
		c.out.receive(time.Now())
		c.out.inFlight = nil
	}
	c.out.send(nil, c.end)
}

// SetLinger with 0 has Close reset the connection, and give up what has not arrived.
func (c *conn) SetLinger(seconds int) error {
	return c.set(func() {
		if c.end = io.EOF; seconds == 0 {
			c.end = syscall.ECONNRESET
		}
	})
}

func (c *conn) SetDeadline(t time.Time) error {
	return c.set(func() { c.in.deadline, c.writeDeadline = t, t })
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.set(func() { c.in.deadline = t }) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.set(func() { c.writeDeadline = t }) }

func (c *conn) set(change func()) error {
	c.process.network.mu.Lock()
	defer c.process.network.mu.Unlock()
	if c.in.closed {
		return failure("set", net.ErrClosed)
	}
	change()
	c.in.setAlarm()
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(c.out.from) }
func (c *conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.out.to) }
