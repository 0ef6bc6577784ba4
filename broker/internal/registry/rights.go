package registry

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/protocol"
)

// Right is what an action needs: one operation if its subject follows a topic, and another on the cluster if not.
type Right struct{ onTopic, onCluster kmsg.ACLOperation }

// The rights to a subject.
var (
	// Read comes with Read or Write on a topic too, as Describe does.
	Read      = Right{kmsg.ACLOperationDescribe, kmsg.ACLOperationDescribe}
	Write     = Right{kmsg.ACLOperationWrite, kmsg.ACLOperationAlter}
	Delete    = Right{kmsg.ACLOperationDelete, kmsg.ACLOperationAlter}
	Configure = Right{kmsg.ACLOperationAlterConfigs, kmsg.ACLOperationAlterConfigs}
)

// on returns the ACL that gives a right to a subject or a context.
func (right Right) on(subject string) (kmsg.ACLOperation, kmsg.ACLResourceType, string) {
	name := catalog.Unqualified(subject)
	topic, follows := strings.CutSuffix(name, "-value")
	if !follows {
		topic, follows = strings.CutSuffix(name, "-key")
	}
	if follows && protocol.CheckTopicName(topic) == nil {
		return right.onTopic, kmsg.ACLResourceTypeTopic, topic
	}
	return right.onCluster, kmsg.ACLResourceTypeCluster, metadata.ClusterResource
}

// Authorize fails unless a session has a right to a subject or a context, whether that exists or not.
func (r *Registry) Authorize(ctx context.Context, session *auth.Session, right Right, subject string) error {
	operation, kind, name := right.on(subject)
	if r.options.Guard.Allows(session, operation, kind, name) {
		return nil
	}
	denial := events.Denial(events.ActorOf(ctx), operation, kind, name)
	denial.Details["subject"] = subject
	r.options.Events.Record(denial)
	return catalog.Errorf(catalog.Forbidden, "%s may not %s on %s %q", session.Principal, operation, kind, name)
}

// VisibleTo returns which subjects a session may read.
func (r *Registry) VisibleTo(session *auth.Session) catalog.Visible {
	if !r.options.Guard.EnforcesACLs() {
		return catalog.Everything
	}
	return func(subject string) bool {
		operation, kind, name := Read.on(subject)
		return r.options.Guard.Allows(session, operation, kind, name)
	}
}
