package network

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
)

// backlog is how many connections may wait to be accepted.
const backlog = 1024

// Process owns sockets on a host, which end with it.
type Process struct {
	network *Network
	host    netip.Addr
	// running is locked for writing during a pause, and every call passes through it.
	running sync.RWMutex
	// sockets is nil once the process has exited.
	sockets map[socket]bool
}

type socket interface {
	// shut closes it, under the network's lock.
	shut()
}

// Process returns a new process on a host.
func (n *Network) Process(host netip.Addr) *Process {
	return &Process{network: n, host: host, sockets: map[socket]bool{}}
}

// Pause has every call on the process's sockets wait. Its host still takes connections and bytes.
func (p *Process) Pause() (resume func()) {
	p.running.Lock()
	return p.running.Unlock
}

// AwaitResume returns once the process is not paused.
func (p *Process) AwaitResume() {
	p.running.RLock()
	defer p.running.RUnlock()
}

// Exit closes the process's sockets, and refuses it new ones. Half of the connections are reset, and
// lose what they have yet to deliver, as they do if there are unread bytes or the power fails.
func (p *Process) Exit() {
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	for socket := range p.sockets {
		if c, isConn := socket.(*conn); isConn && c.out.luck.IntN(2) == 0 {
			c.end = syscall.ECONNRESET
		}
		socket.shut()
	}
	p.sockets = nil
}

func (p *Process) close(s socket) error {
	p.AwaitResume()
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	if !p.sockets[s] {
		return net.ErrClosed
	}
	s.shut()
	return nil
}

// failure has the form of package net's errors, by which callers tell what to retry.
func failure(operation string, err error) error {
	if _, isErrno := err.(syscall.Errno); isErrno { //nolint:errorlint // it is never wrapped yet
		err = os.NewSyscallError(operation, err)
	}
	return &net.OpError{Op: operation, Net: "tcp", Err: err}
}

// Dial connects to an IP address and a port.
func (p *Process) Dial(ctx context.Context, address string) (net.Conn, error) {
	p.AwaitResume()
	defer p.AwaitResume()
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, failure("dial", err)
	}
	from, luck := p.network.nextConnection(p.host, to)
	wait := p.network.delay(luck) + p.network.delay(luck)
	for backoff := time.Second; ; wait, backoff = backoff, min(2*backoff, maxBackoff) {
		select {
		case <-ctx.Done():
			return nil, failure("dial", ctx.Err())
		case <-time.After(wait):
		}
		if c, err := p.connect(from, to, luck); err != nil {
			return nil, failure("dial", err)
		} else if c != nil {
			return c, nil
		}
	}
}

// connect returns nothing if the handshake is dropped.
func (p *Process) connect(from, to netip.AddrPort, luck *rand.Rand) (*conn, error) {
	n := p.network
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.listeners[to]
	switch {
	case p.sockets == nil:
		return nil, net.ErrClosed
	case n.drops(from, to) || n.drops(to, from) || l != nil && len(l.waiting) == backlog:
		return nil, nil
	case l == nil:
		return nil, syscall.ECONNREFUSED
	}
	out, back := n.newStream(from, to, luck.Uint64()), n.newStream(to, from, luck.Uint64())
	near, far := &conn{process: p, out: out, in: back, end: io.EOF}, &conn{process: l.process, out: back, in: out, end: io.EOF}
	p.sockets[near], l.process.sockets[far] = true, true
	l.waiting <- far
	return near, nil
}

// Listen binds a port of the process's host, whose IP address it must name.
func (p *Process) Listen(address string) (net.Listener, error) {
	at, err := netip.ParseAddrPort(address)
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	switch {
	case err != nil || at.Addr() != p.host:
		return nil, failure("listen", syscall.EADDRNOTAVAIL)
	case p.sockets == nil:
		return nil, failure("listen", net.ErrClosed)
	case p.network.listeners[at] != nil:
		return nil, failure("listen", syscall.EADDRINUSE)
	}
	l := &listener{process: p, address: at, waiting: make(chan *conn, backlog)}
	p.network.listeners[at], p.sockets[l] = l, true
	return l, nil
}

type listener struct {
	process *Process
	address netip.AddrPort
	waiting chan *conn
}

func (l *listener) Accept() (net.Conn, error) {
	defer l.process.AwaitResume()
	if c := <-l.waiting; c != nil {
		return c, nil
	}
	return nil, failure("accept", net.ErrClosed)
}

func (l *listener) shut() {
	delete(l.process.sockets, l)
	delete(l.process.network.listeners, l.address)
	close(l.waiting)
	for c := range l.waiting {
		c.shut()
	}
}

func (l *listener) Close() error   { return l.process.close(l) }
func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.address) }
