package node

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// localAddress returns where this machine reaches one of its own listeners.
func localAddress(host string, port int) string {
	return net.JoinHostPort(cmp.Or(host, "localhost"), strconv.Itoa(port))
}

// firstAddress prefers a listener for clients, which a controller does not have.
func firstAddress(listeners []config.Listener) string {
	l := listeners[max(0, slices.IndexFunc(listeners, func(l config.Listener) bool { return !l.Controller }))]
	return localAddress(l.Host, l.Port)
}

func controllerListener(node config.Node) (config.Listener, bool) {
	at := slices.IndexFunc(node.Listeners, func(l config.Listener) bool { return l.Name == node.ControllerListener })
	if at < 0 {
		return config.Listener{}, false
	}
	return node.Listeners[at], true
}

// findVoters completes the listed voters with the controllers of this process
// whose addresses could not be known before they were bound.
func findVoters(slots []*slot) map[int32]string {
	voters := map[int32]string{}
	maps.Copy(voters, slots[0].settings.Node().Voters)
	for _, s := range slots {
		node := s.settings.Node()
		l, listens := controllerListener(node)
		switch address := voters[node.ID]; {
		case !node.Controller:
		case !listens:
			voters[node.ID] = fmt.Sprintf("node %d of this process", node.ID)
		case len(node.Voters) == 0 && len(node.BootstrapServers) > 0 && l.AdvertisedHost == "" && l.Host == "":
			// Other machines learn this address from the quorum.
			host, _ := os.Hostname()
			voters[node.ID] = localAddress(host, cmp.Or(l.AdvertisedPort, l.Port))
		case address == "" || strings.HasSuffix(address, ":0"):
			voters[node.ID] = localAddress(cmp.Or(l.AdvertisedHost, l.Host), cmp.Or(l.AdvertisedPort, l.Port))
		}
	}
	return voters
}

// endpoints returns the addresses that a broker registers.
func (p *Process) endpoints(n *node) []metadata.Endpoint {
	var endpoints []metadata.Endpoint
	for _, l := range n.server.Listeners() {
		if l.Controller {
			continue
		}
		endpoint := metadata.Endpoint{Listener: l.Name, Host: cmp.Or(l.AdvertisedHost, l.Host), Port: int32(l.AdvertisedPort), Guessed: l.AdvertisedHost == ""}
		if endpoint.Host == "" {
			endpoint.Host = p.guessHost(n.self)
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints
}

// guessHost names a node that listens on every interface, for other brokers.
func (p *Process) guessHost(node config.Node) string {
	// The other controllers already reach it by the name that they list.
	if host, _, err := net.SplitHostPort(node.Voters[node.ID]); err == nil && host != "" && len(node.Voters) > 1 {
		return host
	}
	if host, err := os.Hostname(); err == nil && p.options.Size == 1 {
		return host
	}
	return "localhost"
}
