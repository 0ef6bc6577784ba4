package api

import (
	"net"
	"slices"

	"github.com/klamm/klamm/broker/internal/advertise"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// endpoint returns the address that this client should use for a live broker.
func (c *call) endpoint(broker *metadata.Broker) (host string, port int32, ok bool) {
	if broker == nil || broker.Fenced {
		return "", 0, false
	}
	return c.registeredEndpoint(broker)
}

// registeredEndpoint is endpoint for a broker that may be fenced.
func (c *call) registeredEndpoint(broker *metadata.Broker) (host string, port int32, ok bool) {
	endpoint, ok := broker.Endpoint(c.Conn.Listener.Name)
	if endpoint.Guessed && c.sharesHost(endpoint) {
		return c.reachedHost(endpoint.Host), endpoint.Port, true
	}
	return endpoint.Host, endpoint.Port, ok
}

// sharesHost reports whether an endpoint is on this broker's machine, so that
// whatever address reached this one reaches it too.
func (c *call) sharesHost(endpoint metadata.Endpoint) bool {
	self := c.image.Broker(c.NodeID)
	if self == nil {
		return false
	}
	own, _ := self.Endpoint(endpoint.Listener)
	return own.Guessed && own.Host == endpoint.Host
}

// reachedHost returns the address that the client has connected to, if the
// listener is on every interface and so has no name of its own.
func (c *call) reachedHost(guess string) string {
	local, isTCP := c.Conn.LocalAddr.(*net.TCPAddr)
	remote, _ := c.Conn.RemoteAddr.(*net.TCPAddr)
	switch {
	case !isTCP || !slices.Contains([]string{"", "0.0.0.0", "::"}, c.Conn.Listener.Host):
		return guess
	case advertise.ThroughPublishedPort(remote.AddrPort().Addr()):
		// The address that it reached means something only inside the container's network.
		return "localhost"
	case !c.Conn.Listener.TLS:
		return local.IP.String()
	case local.IP.IsLoopback():
		// Certificates name hosts far more often than addresses.
		return "localhost"
	}
	return guess
}

// serves reports whether this client can use a broker now.
func (c *call) serves(brokerID int32) bool {
	broker := c.image.Broker(brokerID)
	if broker == nil || broker.Fenced {
		return false
	}
	_, listening := broker.Endpoint(c.Conn.Listener.Name)
	return listening
}

// offlineReplicas lists the replicas that this client cannot use.
func (c *call) offlineReplicas(partition *metadata.Partition) []int32 {
	var offline []int32
	for _, id := range partition.Replicas {
		if !c.serves(id) || slices.Contains(partition.Offline, id) {
			offline = append(offline, id)
		}
	}
	return offline
}

// adminBroker returns the broker that clients are told is the controller, or
// -1. Any broker passes admin requests on, so the nearest that is staying does.
func (c *call) adminBroker() int32 {
	chosen := int32(-1)
	for _, broker := range c.image.Brokers() {
		if !c.serves(broker.ID) {
			continue
		}
		if chosen == -1 || broker.Active() && (broker.ID == c.NodeID || !c.image.Broker(chosen).Active()) {
			chosen = broker.ID
		}
	}
	return chosen
}

// rackOf returns a broker's rack as replies carry it: null if it has none.
func rackOf(broker *metadata.Broker) *string {
	if broker.Rack == "" {
		return nil
	}
	return &broker.Rack
}
