// Package server owns listeners and connections: it reads frames, hands each
// to a [Handler] on the connection's goroutine, and writes replies in order.
//
// Replies share a write, and are flushed before anything that can block: by the
// server before it reads and before it starts a request that does not overlap,
// and by the handler, with [Call.Flush], within one that does.
//
// Frames, what handlers reserve and unsent replies all count against the process's
// budget, and an idle connection holds no buffer. A [Server]'s methods may be called from any goroutine.
package server

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth/trust"
	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metrics"
)

// Handler answers requests.
type Handler interface {
	// Expect is asked as soon as a request's key and size are known. An error
	// closes the connection before the request is read. A request that overlaps
	// may start while earlier replies are still deferred or unsent.
	Expect(conn *Conn, key int16, size int) (overlaps bool, err error)
	// Handle returns the reply, or nil to send none.
	Handle(*Call) kmsg.Response
}

// Options configure a [Server].
type Options struct {
	// Events, if set, records failed logins.
	Events *events.Recorder
	// Settings returns the broker's current settings, dynamic ones included.
	Settings func() *config.Settings
	// Budget is the process's.
	Budget *budget.Budget
	Logger zerolog.Logger
	// Listen binds an address; nil means TCP.
	Listen func(address string) (net.Listener, error)
	// FreePort, if set, chooses the port of a listener that asks for any. It may leave it at 0.
	FreePort func() int
	// AdmitConnection, if set, is the method of that name of [auth.Quotas].
	AdmitConnection func(address string) time.Duration
}

// Server is the listeners of one node.
type Server struct {
	options Options
	// complaints is the log for bad input, which a client must not be able to flood.
	complaints zerolog.Logger
	stores     *trust.Stores
	// bound is replaced, and never changed in place, by whoever holds reconfiguring.
	bound         atomic.Pointer[[]*listener]
	reconfiguring sync.Mutex
	counts        connectionCounts
	// held counts the connections that turnsAway has yet to close.
	held atomic.Int32

	requests metrics.Requests
	logins   metrics.Counts[Login]

	clients, controllers side
}

// side is the listeners and connections that start and stop together.
type side struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// mutex orders serve against close, and guards the rest.
	mutex sync.Mutex
	// connected is the context of the connections since the last drop, or nil before the first.
	connected context.Context
	drop      context.CancelFunc
	// handler is nil until the side serves.
	handler Handler
}

var lastConnID atomic.Uint64

// Listen binds every listener of the settings, and accepts nothing yet.
func Listen(options Options) (*Server, error) {
	s := &Server{
		options:    options,
		complaints: options.Logger.Sample(&zerolog.BurstSampler{Burst: 50, Period: 10 * time.Second}),
	}
	s.bound.Store(new([]*listener))
	s.clients.ctx, s.clients.cancel = context.WithCancel(context.Background())
	s.controllers.ctx, s.controllers.cancel = context.WithCancel(context.Background())

	var err error
	if s.stores, err = trust.Open(options.Settings, options.Logger); err != nil {
		return nil, err
	}
	settings := options.Settings()
	for _, described := range settings.Node().Listeners {
		l, err := s.bind(described, settings)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.bound.Store(new(append(s.listeners(), l)))
	}
	return s, nil
}

// Listeners returns the listeners with the ports that were really bound.
func (s *Server) Listeners() []config.Listener {
	var bound []config.Listener
	for _, l := range s.listeners() {
		bound = append(bound, l.Listener)
	}
	return bound
}

// Connections returns the number of open connections.
func (s *Server) Connections() int { return s.counts.count() }

// ServeControllers begins to accept on the controller listener. A cluster needs
// it before it can be ready for clients.
func (s *Server) ServeControllers(handler Handler) { s.serve(&s.controllers, handler) }

// ServeClients begins to accept on the other listeners.
func (s *Server) ServeClients(handler Handler) { s.serve(&s.clients, handler) }

// CloseClients closes the client listeners and their connections, and returns
// once none of their handlers is running.
func (s *Server) CloseClients() { s.close(&s.clients) }

// Close is CloseClients, and the same for the controller listener.
func (s *Server) Close() {
	// A client's request that hangs must not keep the controller's port open.
	var closing sync.WaitGroup
	closing.Go(s.CloseClients)
	s.close(&s.controllers)
	closing.Wait()
	s.stores.Close()
	for _, l := range s.listeners() {
		l.rules.Load().realm.Close()
	}
}

func (s *Server) serve(side *side, handler Handler) {
	side.mutex.Lock()
	defer side.mutex.Unlock()
	side.handler = handler
	for _, l := range s.listeners() {
		if l.side == side && side.ctx.Err() == nil {
			s.startAccepting(l)
		}
	}
}

// startAccepting is called with the side's mutex held.
func (s *Server) startAccepting(l *listener) {
	handler := l.side.handler
	for _, socket := range l.sockets {
		l.side.running.Go(func() { s.accept(l, socket, handler) })
	}
}

func (s *Server) close(side *side) {
	side.mutex.Lock()
	side.cancel()
	side.mutex.Unlock()
	for _, l := range s.listeners() {
		if l.side == side {
			l.close()
		}
	}
	side.running.Wait()
}

func (s *Server) accept(l *listener, socket net.Listener, handler Handler) {
	const backoff = 100 * time.Millisecond
	for {
		transport, err := socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Most likely the process is out of files, which passes as others close.
			s.complaints.Error().Err(err).Str("listener", l.Name).Msg("cannot accept a connection")
			if !pause(l.side.ctx, backoff) {
				return
			}
			continue
		}

		rules := l.currentRules(s.options)
		host := hostOf(transport.RemoteAddr())
		if s.turnsAway(l, rules, host, transport) {
			continue
		}
		var c *connection
		delay, err := s.counts.enter(l, host, rules)
		if err == nil {
			if c, err = newConnection(s, l, rules, transport, handler); err != nil {
				s.counts.leave(l, host)
			}
		}
		if err != nil {
			s.complaints.Warn().Err(err).Str("listener", l.Name).Stringer("address", transport.RemoteAddr()).Msg("refused a connection")
			_ = transport.Close()
			continue
		}
		l.side.running.Go(func() {
			defer s.counts.leave(l, host)
			c.run()
		})
		pause(l.side.ctx, delay)
	}
}

// pause reports whether the whole duration passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	if duration <= 0 {
		return true
	}
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

func hostOf(address net.Addr) string {
	host, _, err := net.SplitHostPort(address.String())
	if err != nil {
		return address.String()
	}
	return host
}
