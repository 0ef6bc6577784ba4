package fleet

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
func (f *Fleet) serveHTTP() (err error) {
	asked, logger := f.options.HTTP, f.options.Logger
	if asked.Address == "" {
		return nil
	}
	f.web, err = web.Listen(web.Options{Address: asked.Address, Pprof: asked.Pprof, Settings: f.options.Settings, Nodes: f.Serving, Logger: logger})
	if asked.Optional && errors.Is(err, web.ErrPortTaken) {
		logger.Warn().Err(err).Msg("running without the console, the HTTP API and metrics")
		return nil
	}
	return err
}

// Serving returns the nodes that serve clients now.
func (f *Fleet) Serving() (nodes []web.Node) {
	for _, s := range f.seats {
		if n := s.node.Load(); n != nil && n.handler.Load() != nil {
			nodes = append(nodes, web.Node{Handler: n.handler.Load(), Running: n.running})
		}
	}
	return nodes
}

// HTTPAddr returns where HTTP is bound, or nothing.
func (f *Fleet) HTTPAddr() string {
	if f.web == nil {
		return ""
	}
	return f.web.Addr()
}
