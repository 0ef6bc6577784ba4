package api

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/server"
)

// clusterResource is the name under which ACLs refer to the cluster.
const clusterResource = metadata.ClusterResource

// call is one request on its way through a handler, and the context for its waits.
type call struct {
	*server.Call
	*Handler
	// denied is the last right that the request was found to lack, or nil.
	denied *right
	// image is the metadata as of the request's arrival.
	image *metadata.Image
	// timer is nil unless the client has a quota on its requests' time. pause is what its quotas have asked for so far.
	timer *requestTimer
	pause time.Duration
}

func (c *call) mayTopic(operation kmsg.ACLOperation, topic string) bool {
	return c.may(operation, kmsg.ACLResourceTypeTopic, topic)
}

func (c *call) mayGroup(operation kmsg.ACLOperation, group string) bool {
	return c.may(operation, kmsg.ACLResourceTypeGroup, group)
}

func (c *call) mayTransaction(operation kmsg.ACLOperation, transactionalID string) bool {
	return c.may(operation, kmsg.ACLResourceTypeTransactionalId, transactionalID)
}

func (c *call) mayCluster(operation kmsg.ACLOperation) bool {
	return c.may(operation, kmsg.ACLResourceTypeCluster, clusterResource)
}
