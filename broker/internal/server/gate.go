package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Gate is what one listener demands of its clients now, for a port that is not
// Kafka's to demand the same.
type Gate struct {
	Listener config.Listener
	security
	tls *tls.Config // nil without TLS
}

// Gate returns the gate of the named listener. With no name it is that of the
// listener that demands most, and of equals one that is not for other nodes.
func (s *Server) Gate(name string) Gate {
	settings, bound := s.options.Settings(), s.listeners()
	node := settings.Node()
	var gates []Gate
	for _, l := range bound {
		gate := Gate{l.Listener, l.currentRules(s.options).security, nil}
		if l.TLS {
			gate.tls = s.stores.Server(l.Name)
		}
		if l.Name == name {
			return gate
		}
		if !l.Controller || !node.Broker {
			gates = append(gates, gate)
		}
	}
	rank := func(g Gate) (rank int) {
		for _, trait := range []bool{g.NeedsLogin() || g.NeedsCertificate(), g.Listener.Name != node.InterBrokerListener, g.tls != nil} {
			if rank *= 2; trait {
				rank++
			}
		}
		return rank
	}
	if len(gates) == 0 {
		return Gate{security: security{refusal: errListenerDown}}
	}
	gate := slices.MaxFunc(gates, func(a, b Gate) int { return cmp.Compare(rank(a), rank(b)) })
	isDown := func(wanted config.Listener) bool {
		return (wanted.TLS || wanted.SASL) && !slices.ContainsFunc(bound, func(l *listener) bool { return l.Name == wanted.Name })
	}
	// Stored listeners that do not fit the static settings are not among the node's at all.
	if settings.CheckListeners() != nil || slices.ContainsFunc(node.Listeners, isDown) {
		gate.refusal = errListenerDown
	}
	return gate
}

var errListenerDown = errors.New("a listener that may demand more could not start")

// TLS returns nil if the listener has none.
func (g Gate) TLS() *tls.Config { return g.tls }

// NeedsLogin reports whether the listener has SASL.
func (g Gate) NeedsLogin() bool { return g.realm != nil }

// NeedsCertificate reports whether the listener admits no client without one.
func (g Gate) NeedsCertificate() bool {
	return g.tls != nil && g.tls.ClientAuth == tls.RequireAndVerifyClientCert
}

// Admit returns the session of a client at a host. certificates are those that
// a handshake under TLS has verified. expires is zero if the session lasts.
func (g Gate) Admit(ctx context.Context, host string, certificates []*x509.Certificate, secret sasl.Secret, image *metadata.Image) (session *auth.Session, expires time.Time, err error) {
	session = auth.NewSession(host, g.NeedsLogin())
	switch {
	case g.refusal != nil:
		err = errors.New("a listener could not take up its settings, so nobody is admitted; the broker's log says why")
	case g.NeedsCertificate() && len(certificates) == 0:
		err = errors.New("a client certificate is needed")
	case g.NeedsLogin():
		expires, err = g.realm.LogIn(ctx, session, secret, image)
	case len(certificates) > 0:
		session.Principal, err = g.mapping.Principal(certificates[0])
	}
	return session, expires, err
}
