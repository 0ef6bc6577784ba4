package api

import (
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/advertise"
)

// watchArrival follows a connection until it does real work, to notice clients
// that ask where the broker is again and again, and never get there.
func (c *call) watchArrival(request kmsg.Request) {
	origin := advertise.Origin{Listener: c.Conn.Listener.Name, Host: c.Conn.Session.Host}
	switch request := request.(type) {
	case *kmsg.ApiVersionsRequest, *kmsg.SASLHandshakeRequest, *kmsg.SASLAuthenticateRequest, *kmsg.InitProducerIDRequest:
		return // clients send these to the address that they started from, too
	case *kmsg.FindCoordinatorRequest:
	case *kmsg.MetadataRequest:
		if request.Topics == nil {
			c.arrivals.Browsed(origin)
			return
		}
		// A client that waits for a topic to appear has its own reason to ask again.
		if slices.ContainsFunc(request.Topics, func(topic kmsg.MetadataRequestTopic) bool {
			return topic.Topic != nil && c.image.Topic(*topic.Topic) == nil
		}) {
			return
		}
	default:
		c.Conn.Arrived = true
		c.arrivals.Arrived(origin)
		return
	}
	host, port, ok := c.endpoint(c.image.Broker(c.NodeID))
	if ok && !c.mayWorkElsewhere(host, port) && c.arrivals.Asked(origin) {
		c.Logger.Warn().Str("client", c.Header.ClientID).Msgf(
			"clients at %s keep being told that this broker is at %s, and never arrive. "+
				"If they cannot reach that address, set advertised.listeners (KAFKA_ADVERTISED_LISTENERS) to %s://HOST:PORT with the host and port that they use",
			origin.Host, net.JoinHostPort(host, strconv.Itoa(int(port))), origin.Listener)
	}
}

// mayWorkElsewhere reports whether a client is already at the address that it is
// told, in a cluster whose other brokers may be the ones that get its work.
func (c *call) mayWorkElsewhere(host string, port int32) bool {
	local, isTCP := c.Conn.LocalAddr.(*net.TCPAddr)
	if !isTCP || local.Port != int(port) || len(c.image.Brokers()) == 1 {
		return false
	}
	return local.IP.Equal(net.ParseIP(host)) || host == "localhost" && local.IP.IsLoopback()
}
