package cluster

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
)

const (
	// dialTimeout bounds a connection's set-up, with its TLS, SASL and greeting.
	dialTimeout = 5 * time.Second
	// inquiryTimeout keeps a silent controller from holding up what the others have said.
	inquiryTimeout = 2 * time.Second
)

// refusal is a controller's statement that this node does not belong with it.
type refusal struct{ link.Welcome }

func (r *refusal) Error() string {
	return fmt.Sprintf("controller %d refuses this node: %s", r.From.NodeID, r.Refusal)
}

// ServeConn takes over a connection from another node, which has passed the
// controller listener's TLS, SASL and authorization, and closes it when done.
func (n *Node) ServeConn(conn net.Conn) {
	defer conn.Close()
	if !n.beginServing() {
		return
	}
	// Raft lets go of a connection only at its own shutdown, which waits for served.
	release := sync.OnceFunc(n.served.Done)
	defer release()
	defer context.AfterFunc(n.ctx, func() { _ = conn.Close() })()

	hello, err := link.Answer(conn, n.welcome)
	switch {
	case err != nil:
		n.options.Logger.Debug().Err(err).Stringer("from", conn.RemoteAddr()).Msg("turned away a connection to the controller")
	case hello.ToMember != "":
		release()
		n.quorum.Serve(conn)
	default:
		n.quorum.Redial()
		n.controller.Serve(n.ctx, conn)
	}
}

func (n *Node) beginServing() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.served.Add(1)
	return true
}

func (n *Node) welcome(hello link.Hello) link.Welcome {
	welcome := link.Welcome{From: n.identity.Load(), Voters: n.voterIDs(), Members: n.members()}
	if n.quorum != nil {
		welcome.Empty, welcome.Leading = n.quorum.Empty(), n.quorum.Leading()
	}
	switch err := welcome.From.Admits(hello.From); {
	case err != nil:
		welcome.Refusal = err.Error()
	case hello.ToNode != n.self.ID && hello.ToNode != link.AnyNode:
		welcome.Refusal = fmt.Sprintf("the address listed for controller %d leads to node %d; check controller.quorum.voters", hello.ToNode, n.self.ID)
	case n.quorum == nil:
		welcome.Refusal = fmt.Sprintf("node %d is not a controller; check its process.roles", n.self.ID)
	case hello.ToMember != "" && hello.ToMember != n.quorum.Self().ID:
		welcome.Refusal = fmt.Sprintf("node %d no longer has the disk of member %s", n.self.ID, hello.ToMember)
	}
	return welcome
}

// greet connects to a controller. If it turns this node away, the error is a [*refusal].
func (n *Node) greet(ctx context.Context, address string, hello link.Hello) (net.Conn, link.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := n.dial(ctx, hello.ToNode, address)
	if err != nil {
		return nil, link.Welcome{}, err
	}
	hello.From = n.identity.Load()
	welcome, err := link.Greet(ctx, conn, hello)
	if err == nil && welcome.Refusal != "" {
		err = &refusal{welcome}
	}
	if err != nil {
		_ = conn.Close()
		return nil, welcome, err
	}
	return conn, welcome, nil
}

// inquire asks a controller what it has to say of itself.
func (n *Node) inquire(ctx context.Context, nodeID int32, address string) (link.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, inquiryTimeout)
	defer cancel()
	conn, welcome, err := n.greet(ctx, address, link.Hello{ToNode: nodeID})
	if err == nil {
		_ = conn.Close()
	}
	return welcome, err
}

// dial reaches this node itself in memory, so a lone broker needs no port.
func (n *Node) dial(ctx context.Context, nodeID int32, address string) (net.Conn, error) {
	if nodeID != n.self.ID || n.quorum == nil {
		return n.options.Dial(ctx, address)
	}
	near, far := net.Pipe()
	n.tasks.Go(func() { n.ServeConn(far) })
	return near, nil
}

func (n *Node) dialMember(ctx context.Context, member quorum.Member) (net.Conn, error) {
	conn, _, err := n.greet(ctx, n.addressOf(member), link.Hello{ToNode: member.NodeID(), ToMember: member.ID})
	return conn, err
}

func (n *Node) addressOf(member quorum.Member) string {
	if address, listed := n.voters.Load()[member.NodeID()]; listed {
		return address
	}
	return member.Address
}
