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
	"github.com/klamm/klamm/internal/keystore"
	"github.com/klamm/klamm/internal/setting"
)

// security is how a listener tells who a client is. Its TLS is in [Server.Stores].
type security struct {
	mapping trust.Mapping
	realm   *sasl.Realm // nil without SASL
	// refusal is why nobody is admitted, while the rest is out of date.
	refusal error
}

// Stores returns the node's key stores and trust stores.
func (s *Server) Stores() *trust.Stores { return s.stores }

func readSecurity(settings *config.Settings, l config.Listener, previous *rules, logger zerolog.Logger) (s security, err error) {
	if l.TLS {
		if s.mapping, err = trust.ParseMapping(setting.SSLPrincipalMappingRules.Get(settings.ForListener(l.Name, ""))); err != nil {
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
	if c.rules.refusal != nil {
		return nil, badInput{fmt.Errorf("the listener cannot read its security settings: %w", c.rules.refusal)}
	}
	if c.rules.realm != nil {
		c.Login = c.rules.realm.Begin(c.Session)
	}
	if !c.Listener.TLS {
		return c.transport, nil
	}

	stream := tls.Server(&tlsSocket{Conn: c.transport}, c.server.stores.Server(c.Listener.Name))
	if err := stream.SetDeadline(c.loginBy); err != nil {
		return nil, err
	}
	switch err := stream.Handshake(); {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return nil, err // a probe of the port
	case errors.As(err, new(tls.RecordHeaderError)):
		return nil, badInput{errors.New("the listener speaks TLS, and the client does not; check the client's security.protocol")}
	case err != nil:
		return nil, badInput{refusedHandshake{fmt.Errorf("TLS handshake: %w", keystore.Explain(err))}}
	}
	if certificates := stream.ConnectionState().PeerCertificates; len(certificates) > 0 && c.Login == nil {
		principal, err := c.rules.mapping.Principal(certificates[0])
		if err != nil {
			return nil, badInput{refusedHandshake{err}}
		}
		c.Session.Principal = principal
		c.call.CountLogin()
	}
	return stream, nil
}
