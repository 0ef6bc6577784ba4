package sasl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/protocol"
)

// minReloginInterval keeps a client from spending the broker's time on logins.
const minReloginInterval = time.Second

// errCredentials is the same for an unknown user and a wrong password.
var errCredentials = errors.New("invalid username or password")

// knownUserError is a refusal of a user who exists. Its text, which the client gets, does not say so.
type knownUserError struct {
	error
	user string
}

// KnownUser gives the failed login's event its name.
func (e knownUserError) KnownUser() string { return e.user }
func (e knownUserError) Unwrap() error     { return e.error }

// refuse returns errCredentials. It keeps only a name that is a user's, since people type passwords in that place too.
func refuse(user string, exists bool) error {
	if exists {
		return knownUserError{errCredentials, user}
	}
	return errCredentials
}

// Login is the SASL state of one connection. A nil Login is that of a listener without SASL.
type Login struct {
	realm   *Realm
	session *auth.Session

	mechanism    string
	conversation conversation // nil outside an exchange
	expires      time.Time    // zero if the login lasts
	lastRelogin  time.Time
}

// Begin returns the state of a new connection, which gives session its principal.
func (r *Realm) Begin(session *auth.Session) *Login { return &Login{realm: r, session: session} }

// InExchange reports whether the client is between a handshake and its last token.
func (l *Login) InExchange() bool { return l != nil && l.conversation != nil }

// Expired reports whether the client must log in again before anything else.
func (l *Login) Expired() bool {
	return l != nil && !l.expires.IsZero() && l.conversation == nil && time.Now().After(l.expires)
}

// Expires returns when the login ends, or zero if it lasts.
func (l *Login) Expires() time.Time {
	if l == nil {
		return time.Time{}
	}
	return l.expires
}

// TakesHandshake reports whether a handshake would begin a login now. Only a
// login that expires can be repeated.
func (l *Login) TakesHandshake() bool {
	if l == nil || l.conversation != nil {
		return false
	}
	return !l.session.LoggedIn() || !l.expires.IsZero() && time.Since(l.lastRelogin) >= minReloginInterval
}

// Handshake begins an exchange, and returns the listener's mechanisms either way.
func (l *Login) Handshake(ctx context.Context, name string) (offered []string, err error) {
	m, ok := l.realm.mechanisms[name]
	if !ok {
		l.delay(ctx)
		return l.realm.names, protocol.Errorf(kerr.UnsupportedSaslMechanism, "the client asks for SASL mechanism %.40q, and the listener offers %v", name, l.realm.names)
	}
	l.conversation = m.converse()
	if !l.session.LoggedIn() {
		l.mechanism = name
		return l.realm.names, nil
	}
	l.lastRelogin = time.Now()
	if name != l.mechanism {
		l.conversation = func(context.Context, []byte, *metadata.Image) ([]byte, *identity, error) {
			return nil, nil, fmt.Errorf("a connection that logged in with %s cannot change to %s", l.mechanism, name)
		}
	}
	return l.realm.names, nil
}

// Step answers a token of the exchange. After the last, lifetime says when the
// login must be repeated, or is 0. After an error the connection must be closed.
func (l *Login) Step(ctx context.Context, token []byte, image *metadata.Image) (answer []byte, lifetime time.Duration, err error) {
	answer, proved, err := l.conversation(ctx, token, image)
	if err == nil && proved != nil && l.session.LoggedIn() && l.session.Principal != "User:"+proved.user {
		err = fmt.Errorf("a connection that logged in as %s cannot change its user", l.session.Principal)
	}
	if err != nil {
		l.delay(ctx)
		return nil, 0, protocol.Errorf(kerr.SaslAuthenticationFailed, "Authentication failed: %w (%s)", err, l.mechanism)
	}
	// Only GSSAPI ends with no answer at all, which matters where tokens travel bare.
	if answer == nil && l.mechanism != kerberos.Mechanism {
		answer = []byte{}
	}
	if proved == nil {
		return answer, 0, nil
	}

	l.session.ViaToken = proved.viaToken
	l.session.Principal, l.conversation, l.expires = "User:"+proved.user, nil, proved.expires
	if limit := l.realm.mechanisms[l.mechanism].maxLifetime; limit > 0 && (l.expires.IsZero() || time.Until(l.expires) > limit) {
		l.expires = time.Now().Add(limit)
		return answer, limit, nil
	}
	if l.expires.IsZero() {
		return answer, 0, nil
	}
	return answer, max(time.Until(l.expires), 0), nil
}

// delay slows down guessing.
func (l *Login) delay(ctx context.Context) {
	timer := time.NewTimer(l.realm.failureDelay)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

// checkAuthorizationID refuses a client that asks to act as someone else.
func checkAuthorizationID(id, user string) error {
	if id != "" && id != user {
		return errors.New("the authorization id differs from the user")
	}
	return nil
}
