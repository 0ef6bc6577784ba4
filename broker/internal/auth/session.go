// Package auth decides who a client is and what it may do: TLS, SASL, ACLs and quotas.
//
// A [Guard] may be called from any goroutine. A [Session] belongs to its connection.
package auth

// Anonymous is the principal of a client on a listener that asks for no identity.
const Anonymous = "User:ANONYMOUS"

// Owner is the principal of the Go program that runs the broker, which may do anything.
// No client can have it, since a login always gives the type User.
const Owner = "Klamm:owner"

// Session is the identity of one connection.
type Session struct {
	// Principal is as in an ACL, such as User:ANONYMOUS. It is empty until login.
	Principal string
	// Host is the client's IP address.
	Host string
	// ViaToken says that the client logged in with a delegation token of its principal.
	ViaToken bool
}

// NewSession returns the session of a new connection.
func NewSession(host string, mustLogIn bool) *Session {
	if mustLogIn {
		return &Session{Host: host}
	}
	return &Session{Principal: Anonymous, Host: host}
}

// LoggedIn reports whether the client has shown all that its listener asks for.
func (s *Session) LoggedIn() bool { return s.Principal != "" }
