// Package server owns listeners and connections: it reads frames, hands each
// to a [Handler] on the connection's goroutine, and writes replies in order.
package server

import (
	"context"
	"net"
	"os"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/protocol"
)

// Handler answers requests. The owner adds what the server must know of an API
// before it reads the frame: its size limit, and whether it may overlap.
type Handler interface {
	// Handle returns the reply, or nil to send none.
	Handle(*Call) kmsg.Response
}

// Options configure a [Server].
type Options struct {
	// Settings returns the broker's current settings, dynamic ones included.
	Settings func() *config.Settings
	Logger   zerolog.Logger
}

// Server is the listeners of one node.
type Server struct{}

// Listen binds every listener of the settings, and accepts nothing yet.
func Listen(Options) (*Server, error) { panic("unbuilt") }

// Listeners returns the listeners with the ports that were really bound.
func (s *Server) Listeners() []config.Listener { panic("unbuilt") }

// ServeControllers and ServeClients begin to accept on the controller listener
// and on the others. A cluster needs the first before it can be ready for the second.
func (s *Server) ServeControllers(Handler) { panic("unbuilt") }
func (s *Server) ServeClients(Handler)     { panic("unbuilt") }

// CloseClients closes the client listeners and their connections; Close closes
// the rest too. Both return once no handler of those connections is running.
func (s *Server) CloseClients() { panic("unbuilt") }
func (s *Server) Close()        { panic("unbuilt") }

// Conn is what a handler may know of a connection.
type Conn struct {
	// ID is unique within the process.
	ID                    uint64
	Listener              *config.Listener
	LocalAddr, RemoteAddr net.Addr
	Session               *auth.Session
}

// OnClose has f run once when the connection has ended.
func (c *Conn) OnClose(f func()) { panic("unbuilt") }

// Call is one request. It and its Body are reused once Handle returns.
//
// A Call is also the context for the handler's waits. Asking for its Done
// channel is taken as the sign that the handler is about to block: earlier
// replies are flushed, and the channel closes if the client disconnects.
type Call struct {
	context.Context
	Conn   *Conn
	Header protocol.RequestHeader
	Body   []byte
}

// Defer holds the reply back until finish, which may block and may complete
// the response in place, has run on another goroutine. Meanwhile the connection
// goes on to requests that may overlap. finish must not touch the Call or its Body.
func (c *Call) Defer(finish func(context.Context)) { panic("unbuilt") }

// Attach returns a stand-in to put in the response's records field; the server
// sends the payload in its place, and releases it whatever happens.
func (c *Call) Attach(Payload) []byte { panic("unbuilt") }

// Hangup closes the connection after this reply, and logs the reason.
func (c *Call) Hangup(reason error) { panic("unbuilt") }

// Payload is records that go out without passing through kmsg.
type Payload interface {
	Len() int
	AppendTo(dst []byte) ([]byte, error)
	// File returns nil if the bytes may not be sent with sendfile.
	File() (file *os.File, position int64)
	Release()
}
