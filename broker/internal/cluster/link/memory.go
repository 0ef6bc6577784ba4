package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
)

// Memory connects the nodes of one process without sockets. Its zero value is ready.
type Memory struct {
	mu        sync.Mutex
	listeners map[string]*memoryListener
}

type memoryListener struct {
	serve func(net.Conn)
	conns sync.WaitGroup
}

// Listen has serve called, on a new goroutine, with each connection to address.
// The returned function refuses further ones and waits for those calls to return.
func (m *Memory) Listen(address string, serve func(net.Conn)) (stop func()) {
	listener := &memoryListener{serve: serve}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.listeners == nil {
		m.listeners = map[string]*memoryListener{}
	}
	m.listeners[address] = listener
	return func() {
		m.mu.Lock()
		delete(m.listeners, address)
		m.mu.Unlock()
		listener.conns.Wait()
	}
}

// Dial connects to an address, and is refused like TCP if nothing listens there.
func (m *Memory) Dial(_ context.Context, address string) (net.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listener := m.listeners[address]
	if listener == nil {
		return nil, fmt.Errorf("connecting to %s: %w", address, syscall.ECONNREFUSED)
	}
	near, far := net.Pipe()
	listener.conns.Go(func() { listener.serve(far) })
	return near, nil
}

// Refused reports whether a dial failed because nothing listens at the address.
// Unlike silence, that is evidence that a process is gone.
func Refused(err error) bool {
	const windowsRefused = syscall.Errno(10061)
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, windowsRefused)
}
