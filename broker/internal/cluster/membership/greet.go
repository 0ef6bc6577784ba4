package membership

import (
	"context"
	"errors"
	"fmt"
	"net"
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

// Refusal is a controller's statement that this node does not belong with it.
type Refusal struct{ link.Welcome }

func (r *Refusal) Error() string {
	return fmt.Sprintf("controller %d refuses this node: %s", r.From.NodeID, r.Refusal)
}

// Answer conducts the greeting on a connection from another node, and fails if it turns that node away.
func (m *Membership) Answer(conn net.Conn) (link.Hello, error) {
	hello, err := link.Answer(conn, m.welcome)
	if errors.Is(err, link.ErrIncompatible) {
		m.warnings.Warn().Err(err).Stringer("from", conn.RemoteAddr()).Msg("turned away a node")
	} else if err != nil {
		m.options.Logger.Debug().Err(err).Stringer("from", conn.RemoteAddr()).Msg("turned away a connection to the controller")
	}
	return hello, err
}

func (m *Membership) welcome(hello link.Hello) link.Welcome {
	welcome := link.Welcome{From: m.identity.Load(), Voters: m.voterIDs(), Members: m.Members()}
	welcome.Cluster = m.options.Loader.Image().ClusterVersion()
	if m.quorum != nil {
		welcome.Empty, welcome.Leading = m.quorum.Empty(), m.quorum.Leading()
	}
	switch err := welcome.From.Admits(hello.From); {
	case err != nil:
		welcome.Refusal = err.Error()
	case hello.ToNode != m.self.ID && hello.ToNode != link.AnyNode:
		welcome.Refusal = fmt.Sprintf("the address listed for controller %d leads to node %d; check controller.quorum.voters", hello.ToNode, m.self.ID)
	case m.quorum == nil:
		welcome.Refusal = fmt.Sprintf("node %d is not a controller; check its process.roles", m.self.ID)
	case hello.ToMember != "" && hello.ToMember != m.quorum.Self().ID:
		welcome.Refusal = fmt.Sprintf("node %d no longer has the disk of member %s", m.self.ID, hello.ToMember)
	}
	return welcome
}

// Greet connects to a controller. If it turns this node away, the error is a [*Refusal].
func (m *Membership) Greet(ctx context.Context, address string, hello link.Hello) (net.Conn, link.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := m.options.Dial(ctx, hello.ToNode, address)
	if err != nil {
		return nil, link.Welcome{}, err
	}
	hello.From, hello.Cluster = m.identity.Load(), m.options.Loader.Image().ClusterVersion()
	welcome, err := link.Greet(ctx, conn, hello)
	if err == nil && welcome.Refusal != "" {
		err = &Refusal{welcome}
	}
	if err != nil {
		_ = conn.Close()
		return nil, welcome, err
	}
	return conn, welcome, nil
}

// inquire asks a controller what it has to say of itself.
func (m *Membership) inquire(ctx context.Context, nodeID int32, address string) (link.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, inquiryTimeout)
	defer cancel()
	conn, welcome, err := m.Greet(ctx, address, link.Hello{ToNode: nodeID})
	if err == nil {
		_ = conn.Close()
	}
	return welcome, err
}

// Probe fails unless the member itself answers at the address that it is given with.
func (m *Membership) Probe(ctx context.Context, member quorum.Member) error {
	conn, _, err := m.Greet(ctx, member.Address, link.Hello{ToNode: member.NodeID(), ToMember: member.ID})
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func (m *Membership) dialMember(ctx context.Context, member quorum.Member) (net.Conn, error) {
	conn, _, err := m.Greet(ctx, m.addressOf(member), link.Hello{ToNode: member.NodeID(), ToMember: member.ID})
	return conn, err
}
