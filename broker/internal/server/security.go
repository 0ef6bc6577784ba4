package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/auth/trust"
	"github.com/klamm/klamm/broker/internal/config"
)

// security is what a listener demands before it serves a client.
type security struct {
	tls     *tls.Config // nil without TLS
	mapping trust.Mapping
	realm   *sasl.Realm // nil without SASL
}

// Check says whether every listener could take up the TLS and SASL of the settings.
func Check(settings *config.Settings) error {
	for _, l := range settings.Node().Listeners {
		if _, err := readSecurity(settings, l, nil, zerolog.Nop()); err != nil {
			return fmt.Errorf("listener %s: %w", l.Name, err)
		}
	}
	return nil
}

func readSecurity(settings *config.Settings, l config.Listener, previous *rules, logger zerolog.Logger) (s security, err error) {
	if l.TLS {
		if s.tls, err = trust.Server(settings, l); err != nil {
			return s, err
		}
		if s.mapping, err = trust.ParseMapping(settings.ForListener(l.Name, "").String("ssl.principal.mapping.rules")); err != nil {
			return s, err
		}
	}
	if l.SASL {
		if previous != nil {
			s.realm = previous.realm
		}
		s.realm, err = sasl.NewRealm(settings, l, s.realm, logger.With().Str("listener", l.Name).Logger())
	}
	return s, err
}

// secure returns the stream that requests travel on. SASL comes later, as
// requests, and its user takes the place of a certificate's.
func (c *connection) secure() (net.Conn, error) {
	if c.rules.realm != nil {
		c.Login = c.rules.realm.Begin(c.Session)
	}
	if c.rules.tls == nil {
		return c.transport, nil
	}

	stream := tls.Server(c.transport, c.rules.tls)
	if err := stream.SetDeadline(c.loginBy); err != nil {
		return nil, err
	}
	switch err := stream.Handshake(); {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return nil, err // a probe of the port
	case errors.As(err, new(tls.RecordHeaderError)):
		return nil, badInput{errors.New("the listener speaks TLS, and the client does not; check the client's security.protocol")}
	case err != nil:
		return nil, badInput{fmt.Errorf("TLS handshake: %w", err)}
	}
	if certificates := stream.ConnectionState().PeerCertificates; len(certificates) > 0 && c.Login == nil {
		principal, err := c.rules.mapping.Principal(certificates[0])
		if err != nil {
			return nil, badInput{err}
		}
		c.Session.Principal = principal
	}
	return stream, nil
}
