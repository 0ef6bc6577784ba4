package web

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/internal/keystore"
)

// tlsHandshakeByte opens every TLS connection, and no HTTP request.
const tlsHandshakeByte = 0x16

// listener serves HTTP and HTTPS on one port, so that health checks need no
// certificate where everything else does.
type listener struct {
	net.Listener
	// tlsConfig returns nil while there is no TLS to offer.
	tlsConfig  func() *tls.Config
	budget     *budget.Budget
	complaints *zerolog.Logger
	// refused is told of a client whose certificate is not trusted.
	refused func(client net.Addr, err error)
}

// Accept implements net.Listener. It closes the connections that it has no room for.
func (l *listener) Accept() (net.Conn, error) {
	for {
		transport, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: transport, listener: l}
		if c.account, err = l.budget.Open(budget.HTTP, connectionBytes, c.evict); err == nil {
			c.work, c.writing = c.account.Share(), c.account.Share()
			return c, nil
		}
		l.complaints.Warn().Err(err).Stringer("address", transport.RemoteAddr()).Msg("refused an HTTP connection")
		_ = transport.Close()
	}
}

// conn learns from its first byte whether it speaks TLS. net/http reads before
// it writes or starts another goroutine, so stream needs no lock.
type conn struct {
	net.Conn
	listener *listener
	stream   net.Conn

	account *budget.Account
	// work counts the request under way, and writing the part of its answer that is being written.
	work, writing budget.Share
}

type connKey struct{}

// tlsState returns nil for a request that came in the clear.
func tlsState(r *http.Request) *tls.ConnectionState {
	if secured, ok := connOf(r).stream.(*tls.Conn); ok {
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
				// net/http would not log why.
				c.listener.refused(c.RemoteAddr(), keystore.Explain(err))
			}
		}
	}
	return c.stream.Read(p)
}

// Write sends in chunks, so that a slow reader can be told from one that has stopped.
func (c *conn) Write(p []byte) (written int, err error) {
	stream := c.stream
	if stream == nil {
		stream = c.Conn
	}
	c.writing.Set(len(p))
	defer c.writing.Release()
	stall := &c.account.Writing
	stall.Begin()
	defer stall.End()
	for written < len(p) && err == nil {
		var n int
		n, err = stream.Write(p[written:min(written+budget.ProgressBytes, len(p))])
		written += n
		stall.Moved(n)
	}
	return written, err
}

func (c *conn) Close() error {
	defer c.account.Close()
	return c.Conn.Close()
}

// evict closes a connection that holds up others.
func (c *conn) evict(reason error) {
	c.listener.complaints.Warn().Err(reason).Stringer("address", c.RemoteAddr()).Msg("closed an HTTP connection")
	_ = c.Conn.Close()
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (p peekedConn) Read(b []byte) (int, error) { return p.reader.Read(b) }
