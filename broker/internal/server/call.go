package server

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/protocol"
)

// Conn is what a handler may know of a connection.
type Conn struct {
	// ID is unique within the process.
	ID                    uint64
	Opened                time.Time
	Listener              *config.Listener
	LocalAddr, RemoteAddr net.Addr
	Session               *auth.Session
	// Login is nil unless the listener has SASL.
	Login *sasl.Login
	// SoftwareName and SoftwareVersion are what the client told ApiVersions.
	SoftwareName, SoftwareVersion string
	// Arrived is set by the handler once the client has done more than ask the way.
	Arrived bool

	mutex   sync.Mutex
	closed  bool
	onClose []func()
}

// OnClose has f run once when the connection has ended.
func (c *Conn) OnClose(f func()) {
	c.mutex.Lock()
	closed := c.closed
	if !closed {
		c.onClose = append(c.onClose, f)
	}
	c.mutex.Unlock()
	if closed {
		f()
	}
}

func (c *Conn) runOnClose() {
	c.mutex.Lock()
	c.closed = true
	c.mutex.Unlock()
	for _, f := range c.onClose {
		f()
	}
}

// Call is one request. It is reused once Handle returns, and so is its Body
// unless the handler has called Postpone.
//
// A Call is also the context for the handler's waits, and ends if the client disconnects.
type Call struct {
	context.Context
	Conn   *Conn
	Header protocol.RequestHeader
	// Body starts with the header's tagged fields if the version is flexible.
	Body []byte

	// connection is nil under [Server.Run].
	connection *connection
	attached   attachments
	sequel     sequel
	timing     timing
}

// sequel is what a handler has asked to happen after it returns.
type sequel struct {
	postponed Postponed
	finish    Finish
	hangup    error
	mute      time.Duration
	exchange  Exchange
	takeOver  func(net.Conn)
}

// Done implements context.Context. Noticing a disconnect takes a read, so the
// connection is watched only once somebody has asked for the channel.
func (c *Call) Done() <-chan struct{} {
	if c.connection != nil {
		c.connection.watch()
	}
	return c.Context.Done()
}

// Flush sends the replies that wait to share a write. The handler of a request
// that overlaps must call it before it blocks. Any other finds them sent already.
func (c *Call) Flush() {
	if c.connection != nil {
		c.connection.writer.tryFlush()
	}
}

// Finish is the deferred part of a handler. Before it blocks it must call flush,
// which does what [Call.Flush] does.
type Finish func(ctx context.Context, flush func())

// Defer holds the reply back until finish, which may block and may complete
// the response in place, has run on another goroutine. Meanwhile the connection
// goes on to requests that may overlap. finish must not touch the Call or its Body.
//
// A connection's finishes run one after another, in the order of the calls to
// Defer, so a deadline should be worked out before.
func (c *Call) Defer(finish Finish) {
	first := c.sequel.finish
	if first == nil {
		c.sequel.finish = finish
		return
	}
	c.sequel.finish = func(ctx context.Context, flush func()) {
		first(ctx, flush)
		finish(ctx, flush)
	}
}

// Attach returns a stand-in to put in the response's records field; the server
// sends the payload in its place, and releases it whatever happens.
func (c *Call) Attach(payload Payload) []byte { return c.attached.add(payload) }

// Borrow has the server release the memory that the response lies in, once it
// has no more use for it. A call may borrow once.
func (c *Call) Borrow(memory interface{ Release() }) { c.attached.borrowed = memory }

// Hangup closes the connection after this reply, and logs the reason.
func (c *Call) Hangup(reason error) { c.sequel.hangup = reason }

// Mute sends the reply and then reads no request for a time, as a quota demands.
func (c *Call) Mute(duration time.Duration) { c.sequel.mute = duration }

// Exchange answers one bare token. A nil answer sends nothing.
type Exchange func(token []byte) (answer []byte, done bool, err error)

// ExchangeTokens has the frames after this reply go to exchange, with no
// headers either way, until it is done. That is how SaslHandshake v0 goes on.
func (c *Call) ExchangeTokens(exchange Exchange) { c.sequel.exchange = exchange }

// TakeOver hands the stream to serve after this reply, and closes it once serve returns.
func (c *Call) TakeOver(serve func(net.Conn)) { c.sequel.takeOver = serve }
