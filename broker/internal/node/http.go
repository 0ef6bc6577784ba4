package node

import (
	"errors"

	"github.com/klamm/klamm/broker/internal/web"
)

// HTTP says where the process serves HTTP, if anywhere.
type HTTP struct {
	Address string
	// Optional makes an address that is in use a warning.
	Optional bool
	Pprof    bool
}

// serveHTTP comes before the nodes start, so that one that waits for its cluster is seen to be alive.
func (p *Process) serveHTTP() (err error) {
	asked, logger := p.options.HTTP, p.options.Logger
	if asked.Address == "" {
		return nil
	}
	p.web, err = web.Listen(web.Options{
		Address: asked.Address, Listen: p.slots[0].node.Load().machine.Listen, Pprof: asked.Pprof, Settings: p.options.Settings, Budget: p.budget,
		Nodes: p.Serving, Started: p.started.Load, Reset: p.Reset, Logger: logger,
	})
	if asked.Optional && errors.Is(err, web.ErrPortTaken) {
		logger.Warn().Err(err).Msg("running without the console, the HTTP API and metrics")
		return nil
	}
	return err
}

// Serving returns the nodes that serve clients now.
func (p *Process) Serving() (nodes []web.Node) {
	for _, s := range p.slots {
		if n := s.node.Load(); n != nil && n.handler.Load() != nil {
			nodes = append(nodes, web.Node{Handler: n.handler.Load(), Running: n.running, Recovering: !n.recovered.Load(), Rejoining: n.rejoining})
		}
	}
	return nodes
}

// HTTPAddr returns where HTTP is bound, or nothing.
func (p *Process) HTTPAddr() string {
	if p.web == nil {
		return ""
	}
	return p.web.Addr()
}
