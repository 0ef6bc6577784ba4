package api

import (
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/protocol"
)

// Expect implements server.Handler. Like Kafka, it answers a request that it
// cannot parse by closing the connection, since no reply could be parsed either.
func (h *Handler) Expect(conn *server.Conn, key int16, size int) (overlaps bool, err error) {
	r := rowFor(conn, key)
	switch {
	case r == nil:
		return false, fmt.Errorf("this listener does not serve API %d (%s)", key, kmsg.NameForKey(key))
	case !r.access.beforeLogin && !conn.Session.LoggedIn() && !conn.Login.InExchange():
		return false, fmt.Errorf("the client sent %s before it logged in; check its security.protocol", r.name())
	case conn.Login.Expired() && (r.key != kmsg.SASLHandshake || !conn.Login.TakesHandshake()):
		return false, fmt.Errorf("the login of %s has expired, and the client did not repeat it", conn.Session.Principal)
	case size > r.maxBytes:
		return false, fmt.Errorf("a %s request of %d bytes exceeds the limit of %d", r.name(), size, r.maxBytes)
	}
	return r.overlaps, nil
}

// Handle implements server.Handler.
func (h *Handler) Handle(incoming *server.Call) kmsg.Response {
	c := &call{Call: incoming, Handler: h, image: h.Metadata.Image()}
	r := rowFor(c.Conn, c.Header.Key)
	version := c.Header.Version
	if version < r.minVersion || version > r.maxVersion {
		if r.key == kmsg.ApiVersions {
			return unsupportedAPIVersions()
		}
		c.Hangup(fmt.Errorf("client %q sent %s v%d, and only v%d to v%d are served", c.Header.ClientID, r.name(), version, r.minVersion, r.maxVersion))
		return nil
	}
	if h.Logger.Trace().Enabled() {
		defer c.trace(r, len(c.Body), time.Now())
	}
	c.startTimer()
	request, err := c.admit(r)
	if err != nil {
		c.Hangup(fmt.Errorf("client %q sent a %s v%d request that cannot be read: %w", c.Header.ClientID, r.name(), version, err))
		return nil
	}
	if !c.Conn.Arrived {
		c.watchArrival(request)
	}
	h.Traffic.of(c.Conn).count(r)
	response := c.serve(r, request)
	if response != nil {
		response.SetVersion(version)
		c.applyQuotas(response)
	}
	recycle(request)
	return response
}

// serve is the one place that every decoded request and its response pass.
func (c *call) serve(r *row, request kmsg.Request) kmsg.Response {
	if c.Conn.Login.InExchange() && r.key != kmsg.SASLAuthenticate {
		err := protocol.Errorf(kerr.IllegalSaslState, "the client sent %s in the middle of its login", r.name())
		c.Hangup(err)
		return r.serve.refuse(request, err)
	}
	for _, operation := range r.access.cluster {
		if !c.mayCluster(operation) {
			err := protocol.Errorf(kerr.ClusterAuthorizationFailed, "%s may not %s on the cluster", c.Conn.Session.Principal, operation)
			c.refused(err)
			return r.serve.refuse(request, err)
		}
	}
	if r.private != nil && !r.fromClients {
		c.MarkNode()
	}
	if len(c.Hidden.load()) > 0 {
		c.hideTopics(request)
	}
	if c.Faults != nil {
		return c.serveWithFaults(r, request)
	}
	return r.serve.handle(c, request)
}

func (c *call) trace(r *row, bytes int, start time.Time) {
	c.describe(c.Logger.Trace(), r).Int32("correlation", c.Header.CorrelationID).Int("bytes", bytes).
		Dur("took", time.Since(start)).Msg("request")
}

func (c *call) describe(event *zerolog.Event, r *row) *zerolog.Event {
	return event.Str("api", r.name()).Int16("version", c.Header.Version).Str("client", c.Header.ClientID).
		Stringer("address", c.Conn.RemoteAddr).Str("principal", c.Conn.Session.Principal)
}
