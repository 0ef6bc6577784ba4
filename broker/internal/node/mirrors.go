package node

import (
	"context"
	"net"

	"github.com/klamm/klamm/broker/internal/mirror"
)

func (n *node) newMirrors(p *Process) *mirror.Service {
	dial := p.dialer(n)
	return mirror.New(mirror.Options{
		NodeID:       n.self.ID,
		Settings:     n.settings,
		Metadata:     n.cluster.Publisher,
		Forwarder:    n.cluster.Forwarder,
		Replicas:     n.replicas,
		Coordinator:  n.host.Coordinator,
		Peers:        n.peers,
		Budget:       p.budget,
		Dial:         func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		EnforcesACLs: n.guard.EnforcesACLs(),
		IsHidden:     n.hidden.Has,
		Logger:       n.logger,
	})
}
