package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
)

// closingGrace lets a removed listener's connections finish the requests under way, such as the one that removed it.
const closingGrace = time.Second

func (s *Server) listeners() []*listener { return *s.bound.Load() }

// fits reports whether the listener is bound as a description asks.
func (l *listener) fits(described config.Listener) bool {
	return l.Name == described.Name && l.Host == described.Host && (described.Port == l.Port || described.Port == 0) &&
		l.TLS == described.TLS && l.SASL == described.SASL
}

// Check says whether the server could take up settings in which some keys have
// been altered. It binds each new address for a moment.
func (s *Server) Check(settings *config.Settings, altered []string) error {
	s.reconfiguring.Lock()
	defer s.reconfiguring.Unlock()
	wanted := settings.Node().Listeners
	// The ports of the listeners that go are free by the time that the new ones are bound.
	leaving := slices.DeleteFunc(slices.Clone(s.listeners()), func(l *listener) bool { return slices.ContainsFunc(wanted, l.fits) })
	for _, described := range wanted {
		if err := described.KeepsProtocolOf(s.Listeners()); err != nil {
			return err
		}
		if _, err := readRules(settings, described, nil, zerolog.Nop()); err != nil {
			return fmt.Errorf("listener %s: %w", described.Name, err)
		}
		if slices.ContainsFunc(s.listeners(), func(l *listener) bool { return l.fits(described) }) {
			continue
		}
		trial := &listener{Listener: described}
		err := s.listen(trial)
		if err != nil && (!IsTaken(err) || !slices.ContainsFunc(leaving, func(l *listener) bool { return l.Port == described.Port })) {
			return fmt.Errorf("listener %s cannot bind: %w", described.Name, err)
		} else if err == nil {
			trial.close()
		}
	}
	return s.stores.Check(settings, altered)
}

// Reconfigure closes the client listeners that the current settings lack, and binds
// those that are new. The error names any that could not start, which the next call tries again.
func (s *Server) Reconfigure() error {
	s.reconfiguring.Lock()
	defer s.reconfiguring.Unlock()
	if !s.clients.enter() {
		return nil
	}
	defer s.clients.running.Done()

	settings := s.options.Settings()
	wanted := settings.Node().Listeners
	kept := slices.DeleteFunc(slices.Clone(s.listeners()), func(l *listener) bool {
		stays := l.Controller || slices.ContainsFunc(wanted, l.fits)
		if !stays {
			s.remove(l)
		}
		return !stays
	})
	var added []*listener
	failures := []error{settings.CheckListeners()}
	for _, described := range wanted {
		if slices.ContainsFunc(kept, func(l *listener) bool { return l.Name == described.Name }) {
			continue
		}
		l, err := s.add(described, settings)
		if err != nil {
			failures = append(failures, err)
		} else {
			added = append(added, l)
		}
	}

	s.clients.mutex.Lock()
	defer s.clients.mutex.Unlock()
	s.bound.Store(new(append(kept, added...)))
	for _, l := range added {
		if s.clients.ctx.Err() != nil {
			l.close()
		} else if s.clients.handler != nil {
			s.startAccepting(l)
		}
	}
	return errors.Join(failures...)
}

func (s *Server) add(described config.Listener, settings *config.Settings) (*listener, error) {
	if described.TLS {
		if err := s.stores.Add(described.Name); err != nil {
			return nil, err
		}
	}
	l, err := s.bind(described, settings)
	if err == nil {
		s.options.Logger.Info().Str("listener", l.Name).Str("host", cmp.Or(l.Host, "*")).Int("port", l.Port).Msg("added a listener")
	}
	return l, err
}

func (s *Server) remove(l *listener) {
	l.close()
	s.options.Logger.Info().Str("listener", l.Name).Int("port", l.Port).Msg("removed a listener")
	l.side.running.Go(func() {
		pause(l.ctx, closingGrace)
		l.cancel()
		l.rules.Load().realm.Close()
	})
}
