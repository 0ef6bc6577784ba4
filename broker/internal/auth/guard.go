package auth

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// Guard holds a node's access rules. Its methods may be called from any goroutine.
type Guard struct {
	// Quotas holds clients to their rates.
	Quotas *Quotas

	enforcing, openWithoutACLs bool
	superUsers                 map[string]bool
	// acls is nil until the metadata has loaded, and then only super users are let in.
	acls        atomic.Pointer[aclIndex]
	aclRevision atomic.Uint64
}

// NewGuard fails on a security setting that cannot be honoured.
func NewGuard(settings *config.Settings, logger zerolog.Logger) (*Guard, error) {
	// Package config admits only Kafka's own authorizers, whose rules are the same.
	g := &Guard{
		Quotas:          newQuotas(settings),
		enforcing:       setting.AuthorizerClassName.Get(settings) != "",
		openWithoutACLs: setting.AllowEveryoneIfNoACLFound.Get(settings),
		superUsers:      make(map[string]bool),
	}
	if !g.enforcing {
		return g, nil
	}
	for user := range strings.SplitSeq(setting.SuperUsers.Get(settings), ";") {
		if user = strings.TrimSpace(user); user == "" {
			continue
		}
		if !strings.Contains(user, ":") {
			return nil, fmt.Errorf("super.users has %q; write User:%[1]s, with semicolons between users", user)
		}
		g.superUsers[user] = true
	}
	if len(g.superUsers) == 0 && !g.openWithoutACLs {
		logger.Warn().Msg("ACLs are on and super.users is empty: unless an ACL already allows it, nobody can create one")
	}
	g.superUsers[Owner] = true
	return g, nil
}

// EnforcesACLs reports whether an authorizer is configured.
func (g *Guard) EnforcesACLs() bool { return g.enforcing }

// Apply takes in changed ACLs and quotas. Calls come one at a time.
func (g *Guard) Apply(change metadata.Change) {
	switch acls := g.acls.Load(); {
	case !g.enforcing || change.New.ClusterID() == "":
	case acls == nil:
		g.acls.Store(newACLIndex(change.New.ACLs()))
	case len(change.ACLs) > 0:
		acls.apply(change)
		g.aclRevision.Add(1)
	}
	if len(change.Quotas) > 0 {
		g.Quotas.apply(change)
	}
}

// ACLRevision returns a number that rises after each change that may have taken a right away.
func (g *Guard) ACLRevision() uint64 { return g.aclRevision.Load() }

// Allows reports whether a session may do something to a resource. Without an
// authorizer everything is allowed.
func (g *Guard) Allows(session *Session, operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
	if !g.enforcing || g.superUsers[session.Principal] {
		return session.LoggedIn()
	}
	acls := g.acls.Load()
	if acls == nil || !session.LoggedIn() {
		return false
	}
	verdict := acls.judge(session, operation, pattern{kind: kind, name: name})
	return verdict == allowed || verdict == noACL && g.openWithoutACLs
}

// AllowsAny reports whether the session may do something to at least one resource of a kind.
func (g *Guard) AllowsAny(session *Session, operation kmsg.ACLOperation, kind kmsg.ACLResourceType) bool {
	// No ACL has an empty name, so this stands for the resources that none names.
	if g.Allows(session, operation, kind, "") {
		return true
	}
	acls := g.acls.Load()
	return acls != nil && session.LoggedIn() && acls.allowsSome(session, operation, kind)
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
