package quorum

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

var errUnreachable = errors.New("cannot reach the controller")

// streams is the [raft.StreamLayer] over connections that have been greeted.
// All of them stop working when ctx ends.
type streams struct {
	ctx      context.Context
	self     Member
	dial     func(context.Context, Member) (net.Conn, error)
	accepted chan net.Conn
	closed   chan struct{}
}

func (s *streams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	conn, err := s.dial(ctx, memberAt(address))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return s.bind(conn), nil
}

// serve returns once Raft has let go of the connection.
func (s *streams) serve(conn net.Conn) {
	bound := s.bind(conn)
	select {
	case s.accepted <- bound:
	case <-s.ctx.Done():
		_ = bound.Close()
	}
	<-bound.released
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *streams) Close() error {
	close(s.closed)
	return nil
}

func (s *streams) Addr() net.Addr { return streamAddress(s.self.raftAddress()) }

type streamAddress string

func (streamAddress) Network() string  { return "raft" }
func (a streamAddress) String() string { return string(a) }

// stream is a connection that is cut when the node is interrupted.
type stream struct {
	net.Conn
	ctx      context.Context
	release  func()
	released chan struct{}
}

func (s *streams) bind(conn net.Conn) *stream {
	bound := &stream{Conn: conn, ctx: s.ctx, released: make(chan struct{})}
	unbind := context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	bound.release = sync.OnceFunc(func() {
		unbind()
		close(bound.released)
	})
	return bound
}

// Write sends nothing from the instant of the interruption, which the store relies on.
func (s *stream) Write(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	return s.Conn.Write(p)
}

func (s *stream) Close() error {
	defer s.release()
	return s.Conn.Close()
}
