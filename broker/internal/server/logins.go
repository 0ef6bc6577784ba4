package server

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/events"
)

// refusedHandshake is the error of a client that has not got through TLS, or whose certificate gives no principal.
type refusedHandshake struct{ error }

func (r refusedHandshake) Unwrap() error { return r.error }

// recordFailedLogin reports whether the reason for closing the connection is a failed login.
func (c *connection) recordFailedLogin(reason error) bool {
	failed := errors.Is(reason, kerr.SaslAuthenticationFailed) || errors.Is(reason, kerr.UnsupportedSaslMechanism) || errors.As(reason, new(refusedHandshake))
	if failed {
		c.server.logins.Add(Login{c.Listener.Name, true})
	}
	if !failed || c.server.options.Events == nil {
		return false
	}
	actor := events.Actor{Principal: c.Session.Principal, Address: c.Session.Host, ClientID: c.call.Header.ClientID}
	if errors.As(reason, new(refusedHandshake)) {
		actor.Principal = ""
	}
	c.server.options.Events.RecordFailedLogin(actor, c.Listener.Name, reason)
	return true
}
