// Package cluster makes a process a member of the cluster: it runs Raft or
// follows those who do, carries requests to the active controller, and keeps
// the broker registered.
package cluster

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Node is one member. Its methods may be called from any goroutine.
type Node struct{}

// Image returns the latest metadata. The local replicas and coordinators have
// already acted on it.
func (n *Node) Image() *metadata.Image { panic("unbuilt") }

// Await returns the first image, now or later, that satisfies ready.
func (n *Node) Await(ctx context.Context, ready func(*metadata.Image) bool) (*metadata.Image, error) {
	panic("unbuilt")
}

// Ask has the active controller answer a request (anything that
// controller.Decide takes, and DescribeQuorum), and returns once Image shows
// the outcome. The caller has authorized it.
func (n *Node) Ask(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	panic("unbuilt")
}

// BrokerEpoch returns the epoch of this broker's registration, or -1.
func (n *Node) BrokerEpoch() int64 { panic("unbuilt") }

// NextProducerID returns an id that the cluster has never given out.
func (n *Node) NextProducerID(ctx context.Context) (int64, error) { panic("unbuilt") }

// ReplicaFailed tells the controller, in the background, that a local log is offline.
func (n *Node) ReplicaFailed(topicID protocol.UUID, partition int32) { panic("unbuilt") }

// ServeConn takes over a connection from another node, which has passed the
// controller listener's TLS, SASL and authorization, and closes it when done.
func (n *Node) ServeConn(conn net.Conn) { panic("unbuilt") }
