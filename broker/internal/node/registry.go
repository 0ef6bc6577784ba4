package node

import (
	"errors"
	"net"

	"github.com/klamm/klamm/broker/internal/web"
	"github.com/klamm/klamm/internal/setting"
)

// imageRegistryPort is where Confluent's image serves its registry.
const imageRegistryPort = "8081"

// serveRegistry gives the schema registry a port of its own, if one is asked for.
// The image opens one beside the HTTP port unasked, and does without it if it is taken.
func (p *Process) serveRegistry() (err error) {
	settings, logger := p.options.Settings, p.options.Logger
	address := setting.KlammRegistry.Get(settings)
	optional := address == "" && setting.KlammImage.Get(settings) && p.options.HTTP.Address != ""
	if optional {
		host, _, _ := net.SplitHostPort(p.options.HTTP.Address) // serveHTTP has refused any other form
		address = net.JoinHostPort(host, imageRegistryPort)
	}
	if address == "" || address == "off" {
		return nil
	}
	p.registryPort, err = web.Listen(web.Options{
		Address: address, Listen: p.slots[0].node.Load().machine.Listen, RegistryOnly: true,
		Settings: settings, Budget: p.budget, Nodes: p.Serving, Logger: logger,
	})
	if optional && errors.Is(err, web.ErrPortTaken) {
		logger.Warn().Err(err).Msg("serving the schema registry only on the HTTP port, below " + web.RegistryPath)
		return nil
	}
	return err
}

// RegistryURL returns where the schema registry is served, or nothing.
func (p *Process) RegistryURL() string {
	switch {
	case p.registryPort != nil:
		return "http://" + p.registryPort.Addr()
	case p.web != nil:
		return "http://" + p.web.Addr() + web.RegistryPath
	}
	return ""
}
