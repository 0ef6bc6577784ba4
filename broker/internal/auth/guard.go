package auth

import (
	"errors"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Guard holds a node's access rules. Its methods may be called from any goroutine.
type Guard struct{}

// NewGuard fails on a security setting that cannot be honoured.
func NewGuard(settings *config.Settings, _ zerolog.Logger) (*Guard, error) {
	if settings.String("authorizer.class.name") != "" {
		return nil, errors.New("authorizer.class.name is set, and this broker cannot enforce ACLs")
	}
	return &Guard{}, nil
}

// Apply takes in changed ACLs and quotas.
func (g *Guard) Apply(metadata.Change) {}

// Allows reports whether a session may do something to a resource. Without an
// authorizer everything is allowed.
func (g *Guard) Allows(session *Session, _ kmsg.ACLOperation, _ kmsg.ACLResourceType, _ string) bool {
	return session.LoggedIn()
}

// AllowsAny reports whether the session may do something to at least one resource of a kind.
func (g *Guard) AllowsAny(session *Session, _ kmsg.ACLOperation, _ kmsg.ACLResourceType) bool {
	return session.LoggedIn()
}

// Operations returns the authorized-operations bit field for a resource.
func (g *Guard) Operations(session *Session, kind kmsg.ACLResourceType, name string) (field int32) {
	for _, operation := range operationsOn[kind] {
		if g.Allows(session, operation, kind, name) {
			field |= 1 << operation
		}
	}
	return field
}

// operationsOn lists the operations that mean something for each kind of resource.
var operationsOn = map[kmsg.ACLResourceType][]kmsg.ACLOperation{
	kmsg.ACLResourceTypeTopic: {
		kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationCreate, kmsg.ACLOperationDelete, kmsg.ACLOperationAlter,
		kmsg.ACLOperationDescribe, kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationAlterConfigs,
	},
	kmsg.ACLResourceTypeGroup: {
		kmsg.ACLOperationRead, kmsg.ACLOperationDelete, kmsg.ACLOperationDescribe, kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationAlterConfigs,
	},
	kmsg.ACLResourceTypeCluster: {
		kmsg.ACLOperationCreate, kmsg.ACLOperationAlter, kmsg.ACLOperationDescribe, kmsg.ACLOperationClusterAction,
		kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationAlterConfigs, kmsg.ACLOperationIdempotentWrite,
	},
}
