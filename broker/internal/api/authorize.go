package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
)

// right is an operation on a resource.
type right struct {
	operation kmsg.ACLOperation
	kind      kmsg.ACLResourceType
	name      string
}

// has reports whether the client has a right whose lack denies it nothing: one
// that filters a listing, or for which another right may stand in.
func (c *call) has(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
	return c.Guard.Allows(c.Conn.Session, operation, kind, name)
}

func (c *call) hasOnCluster(operation kmsg.ACLOperation) bool {
	return c.has(operation, kmsg.ACLResourceTypeCluster, clusterResource)
}

func (c *call) seesTopic(topic string) bool {
	return c.has(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, topic)
}

// may reports whether the client has a right that the request needs, and records the denial if not.
func (c *call) may(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
	if c.has(operation, kind, name) {
		return true
	}
	// Some handlers ask again for each partition of a topic.
	if lacking := (right{operation, kind, name}); c.denied == nil || *c.denied != lacking {
		c.denied = new(lacking)
		c.Events.Record(events.Denial(c.actor(), operation, kind, name))
	}
	return false
}
