package node

// ReloadStores has every running node read its key stores and trust stores again.
func (p *Process) ReloadStores() {
	p.options.Logger.Info().Msg("reading the key stores and trust stores again")
	for _, s := range p.slots {
		if n := s.node.Load(); n != nil {
			n.server.Stores().Reload()
		}
	}
}
