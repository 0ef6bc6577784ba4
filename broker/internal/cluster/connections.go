package cluster

import (
	"context"
	"net"
)

// ServeConn takes over a connection from another node, which has passed the
// controller listener's TLS, SASL and authorization, and closes it when done.
func (n *Node) ServeConn(conn net.Conn) {
	defer conn.Close()
	leave, entered := n.tasks.Enter()
	if !entered {
		return
	}
	defer leave()
	defer context.AfterFunc(n.tasks.Context(), func() { _ = conn.Close() })()

	hello, err := n.membership.Answer(conn)
	if err != nil {
		return
	}
	if hello.ToMember != "" {
		// Raft lets go of a connection only when it is closed, which comes after the wait for tasks.
		leave()
		n.membership.Quorum().Serve(conn)
		return
	}
	n.membership.Quorum().Redial()
	n.controller.Serve(n.tasks.Context(), conn)
}

// dialer reaches this node itself in memory, so a lone broker needs no port.
func (n *Node) dialer(dial func(context.Context, string) (net.Conn, error)) func(context.Context, int32, string) (net.Conn, error) {
	return func(ctx context.Context, nodeID int32, address string) (net.Conn, error) {
		if nodeID != n.self.ID || !n.self.Controller {
			return dial(ctx, address)
		}
		near, far := net.Pipe()
		n.tasks.Go(func(context.Context) { n.ServeConn(far) })
		return near, nil
	}
}
