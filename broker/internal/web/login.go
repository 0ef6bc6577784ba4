package web

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/server"
)

func (s *Server) tlsConfig() *tls.Config {
	if node, ok := s.node(); ok {
		return node.Server.Gate(s.gateName).TLS()
	}
	if node := s.faultNode.Load(); node != nil {
		return node.Server.Gate(s.gateName).TLS()
	}
	return nil
}

// logIn identifies the sender of a request as the node's listener would.
// expires is zero unless the credentials end.
func (s *Server) logIn(r *http.Request, node Node) (session *auth.Session, expires time.Time, err error) {
	remote, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return nil, expires, err
	}
	gate, secret, state := node.Server.Gate(s.gateName), secretOf(r), tlsState(r)
	name := gate.Listener.Name
	var certificates []*x509.Certificate
	switch {
	case state != nil:
		certificates = state.PeerCertificates
	case gate.NeedsCertificate():
		return nil, expires, errorf(http.StatusForbidden, "listener %s needs a client certificate, and so does this port: use https", name)
	case gate.NeedsLogin() && gate.TLS() != nil && !remote.Addr().IsLoopback():
		return nil, expires, errorf(http.StatusForbidden, "listener %s takes credentials only over TLS, and so does this port: use https", name)
	}
	if gate.NeedsLogin() && secret == (sasl.Secret{}) {
		return nil, expires, errorf(http.StatusUnauthorized, "log in as on listener %s: with a user and password (Basic), or a token (Bearer)", name)
	}
	session, expires, err = gate.Admit(r.Context(), remote.Addr().String(), certificates, secret, node.Metadata.Image())
	if err != nil {
		node.Server.Logins().Add(server.Login{Listener: name, Failed: true})
		node.Events.RecordFailedLogin(actorOf(r, &auth.Session{Host: remote.Addr().String()}), name, err)
		return nil, expires, errorf(http.StatusUnauthorized, "%v", err)
	}
	return session, expires, nil
}

// refusedCertificate records a failed TLS handshake.
func (s *Server) refusedCertificate(client net.Addr, err error) {
	if node, ok := s.node(); ok {
		host, _, _ := net.SplitHostPort(client.String()) // it is a TCP address
		name := node.Server.Gate(s.gateName).Listener.Name
		node.Server.Logins().Add(server.Login{Listener: name, Failed: true})
		node.Events.RecordFailedLogin(events.Actor{Address: host, ClientID: api.HTTPClientID}, name, err)
	}
}

func secretOf(r *http.Request) (secret sasl.Secret) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return sasl.Secret{Token: token}
	}
	secret.User, secret.Password, _ = r.BasicAuth()
	return secret
}
