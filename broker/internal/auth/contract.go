// Package auth decides who a client is and what it may do: SASL, ACLs and quotas.
package auth

import (
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Session is the identity of one connection.
type Session struct {
	// Principal is as in an ACL, such as User:ANONYMOUS.
	Principal string
	// Host is the client's IP address.
	Host string
}

// Guard holds a node's access rules. Its methods may be called from any goroutine.
type Guard struct{}

// NewGuard fails on a security setting that cannot be honoured.
func NewGuard(settings *config.Settings, logger zerolog.Logger) (*Guard, error) { panic("unbuilt") }

// Apply takes in changed ACLs, quotas and credentials.
func (g *Guard) Apply(metadata.Change) { panic("unbuilt") }

// Allows reports whether a session may do something to a resource. Without an
// authorizer everything is allowed.
func (g *Guard) Allows(session *Session, operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
	panic("unbuilt")
}

// Operations returns the authorized-operations bit field for a resource.
func (g *Guard) Operations(session *Session, kind kmsg.ACLResourceType, name string) int32 {
	panic("unbuilt")
}

// AllowsAny reports whether the session may do something to at least one resource of a kind.
func (g *Guard) AllowsAny(session *Session, operation kmsg.ACLOperation, kind kmsg.ACLResourceType) bool {
	panic("unbuilt")
}
