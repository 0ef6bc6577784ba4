package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
)

// listener is one entry of listeners, bound.
type listener struct {
	config.Listener
	side    *side
	sockets []net.Listener
	rules   atomic.Pointer[rules]
	// ctx ends with the side, or once the listener has been removed.
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *Server) bind(described config.Listener, settings *config.Settings) (*listener, error) {
	l := &listener{Listener: described, side: &s.clients}
	if l.Controller {
		l.side = &s.controllers
	}
	rules, err := readRules(settings, described, nil, s.options.Logger)
	if err != nil {
		return nil, fmt.Errorf("listener %s: %w", l.Name, err)
	}
	l.rules.Store(rules)

	if l.Port == 0 && s.options.FreePort != nil {
		l.Port = s.options.FreePort()
	}
	address := net.JoinHostPort(l.Host, strconv.Itoa(l.Port))
	if err = s.listen(l); IsTaken(err) {
		return nil, fmt.Errorf("%s is already in use, so listener %s cannot start; stop the program that holds the port, or choose another with --listen or listeners", address, l.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("listener %s cannot bind %s: %w", l.Name, address, err)
	}

	if bound, ok := l.sockets[0].Addr().(*net.TCPAddr); ok {
		l.Port = bound.Port
	}
	if l.AdvertisedPort == 0 {
		l.AdvertisedPort = l.Port
	}
	l.ctx, l.cancel = context.WithCancel(l.side.ctx)
	return l, nil
}

func (s *Server) listen(l *listener) (err error) {
	switch address := net.JoinHostPort(l.Host, strconv.Itoa(l.Port)); {
	case s.options.Listen != nil:
		l.sockets, err = one(s.options.Listen(address))
	case l.Host == "localhost":
		l.sockets, err = listenOnLoopbacks(l.Port)
	default:
		l.sockets, err = one(net.Listen("tcp", address))
	}
	return err
}

func one(socket net.Listener, err error) ([]net.Listener, error) { return []net.Listener{socket}, err }

// listenOnLoopbacks binds both addresses that "localhost" may resolve to, so a
// client never meets a refusal, or another program, on the one it tries first.
func listenOnLoopbacks(port int) ([]net.Listener, error) {
	const attempts = 20
	for attempt := 1; ; attempt++ {
		v4, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			return nil, err
		}
		v6, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: v4.Addr().(*net.TCPAddr).Port})
		if err == nil {
			return []net.Listener{v4, v6}, nil
		}
		if !IsTaken(err) {
			return []net.Listener{v4}, nil // the host has no IPv6
		}
		_ = v4.Close()
		if port != 0 || attempt == attempts {
			return nil, err
		}
	}
}

// IsTaken reports whether a bind failed because the address is in use.
func IsTaken(err error) bool {
	const takenOnWindows = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, takenOnWindows)
}

// rereadInterval spaces the attempts to read rules that could not be read.
const rereadInterval = time.Second

// currentRules follows changes to the settings. A change is checked before it is
// stored, but a file that it names can be gone later, as at the next start. If it is the
// listener's TLS or SASL that has changed, the old rules may admit someone whom the new ones
// would not, so the listener admits nobody until it can read them. Otherwise it keeps the old.
func (l *listener) currentRules(options Options) *rules {
	old, settings := l.rules.Load(), options.Settings()
	if old.settings == settings || old.unread == settings && time.Since(old.triedAt) < rereadInterval {
		return old
	}
	fresh, err := readRules(settings, l.Listener, old, options.Logger)
	if err != nil {
		fresh = new(*old)
		fresh.unread, fresh.triedAt, fresh.refusal = settings, time.Now(), nil
		consequence := "the listener keeps its earlier settings until it can read the new ones"
		if !settings.HasSecurityOf(old.settings, l.Name) {
			fresh.refusal, consequence = err, "the listener refuses connections until it can read its new security settings"
		}
		options.Logger.Error().Err(err).Str("listener", l.Name).Msg(consequence)
	}
	l.rules.Store(fresh)
	return fresh
}

func (l *listener) close() {
	for _, socket := range l.sockets {
		_ = socket.Close()
	}
}
