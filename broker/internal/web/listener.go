package web

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/klamm/klamm/internal/keystore"
)

const (
	maxConnections = 1024
	// tlsHandshakeByte opens every TLS connection, and no HTTP request.
	tlsHandshakeByte = 0x16
)

// listener serves HTTP and HTTPS on one port, so that health checks need no
// certificate where everything else does.
type listener struct {
	net.Listener
	// tlsConfig returns nil while there is no TLS to offer.
	tlsConfig func() *tls.Config
	// refused is told why a client's certificate failed, which net/http would not log.
	refused func(net.Addr, error)
	slots   chan struct{}
}

func newListener(socket net.Listener, tlsConfig func() *tls.Config, refused func(net.Addr, error)) *listener {
	return &listener{socket, tlsConfig, refused, make(chan struct{}, maxConnections)}
}

// Accept implements net.Listener. It closes the connections that it has no room for.
func (l *listener) Accept() (net.Conn, error) {
	for {
		transport, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			return &conn{Conn: transport, listener: l, leave: sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			_ = transport.Close()
		}
	}
}

// conn learns from its first byte whether it speaks TLS. net/http reads before
// it writes or starts another goroutine, so stream needs no lock.
type conn struct {
	net.Conn
	listener *listener
	leave    func()
	stream   net.Conn
}

type connKey struct{}

// tlsState returns nil for a request that came in the clear.
func tlsState(r *http.Request) *tls.ConnectionState {
	if secured, ok := r.Context().Value(connKey{}).(*conn).stream.(*tls.Conn); ok {
		return new(secured.ConnectionState())
	}
	return nil
}

func (c *conn) Read(p []byte) (int, error) {
	if c.stream == nil {
		peeked := peekedConn{c.Conn, bufio.NewReaderSize(c.Conn, 16)}
		first, err := peeked.reader.Peek(1)
		if err != nil {
			return 0, err
		}
		c.stream = peeked
		if first[0] == tlsHandshakeByte {
			config := c.listener.tlsConfig()
			if config == nil {
				return 0, errors.New("the client speaks TLS, and no listener does")
			}
			secured := tls.Server(peeked, config)
			c.stream = secured
			// The read below repeats any error of the handshake.
			if err := secured.Handshake(); errors.As(err, new(*tls.CertificateVerificationError)) {
				c.listener.refused(c.RemoteAddr(), keystore.Explain(err))
			}
		}
	}
	return c.stream.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	if c.stream == nil {
		return c.Conn.Write(p)
	}
	return c.stream.Write(p)
}

func (c *conn) Close() error {
	c.leave()
	return c.Conn.Close()
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (p peekedConn) Read(b []byte) (int, error) { return p.reader.Read(b) }
