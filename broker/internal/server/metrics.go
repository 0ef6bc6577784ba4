package server

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metrics"
)

// Reading the clock for each small Produce would cost several percent of it. So the requests
// of one read share their start, and the replies of one write share their end.

// Requests returns the latencies and errors of Kafka's APIs on the client listeners.
func (s *Server) Requests() *metrics.Requests { return &s.requests }

// Login is the outcome of an attempt to log in on a listener.
type Login struct {
	Listener string
	Failed   bool
}

// Logins returns the count of logins with SASL or a client certificate.
func (s *Server) Logins() *metrics.Counts[Login] { return &s.logins }

// timing is what a request counts as, and since when. It is zero for one that is not counted.
type timing struct {
	// began is on the connection's clock.
	began time.Duration
	api   metrics.API
}

// connectionClock returns the time since a connection opened, and never zero.
func connectionClock(conn *Conn) time.Duration { return time.Since(conn.Opened) + 1 }

// startTiming begins the time of the request at hand. One that does not overlap has a start
// of its own, as has the next, so that neither is charged with a long poll before it.
func (c *connection) startTiming(overlaps bool) {
	if key := c.call.Header.Key; key < 0 || key > kmsg.MaxKey || c.Listener.Controller {
		c.call.timing = timing{}
		return
	}
	if c.readAt == 0 || !overlaps {
		c.readAt = connectionClock(&c.Conn)
	}
	c.call.timing = timing{c.readAt, metrics.API(c.call.Header.Key)}
	if !overlaps {
		c.readAt = 0
	}
}

// ExcludeWait takes a wait that the client has asked for out of the request's latency.
func (c *Call) ExcludeWait(wait time.Duration) {
	if c.timing.began != 0 {
		c.timing.began += wait
	}
}

// CountAs has the request's latency and errors count under another name than its API's.
func (c *Call) CountAs(api metrics.API) { c.timing.api = api }

// CountErrors counts the errors of a response that is not going to be sent.
func (c *Call) CountErrors(response kmsg.Response) {
	if c.timing.began != 0 {
		c.connection.server.requests.CountErrors(c.timing.api, response)
	}
}

// CountLogin counts a login that has succeeded. A failure is counted when it closes the connection.
func (c *Call) CountLogin() {
	if c.connection != nil {
		c.connection.server.logins.Add(Login{Listener: c.Conn.Listener.Name})
	}
}

// replyMeter holds the timings of the replies that a writer has gathered. The writer's mutex guards it.
type replyMeter struct {
	conn     *Conn
	requests *metrics.Requests
	// A run is replies in a row that have the same timing.
	runs [4]struct {
		timing
		replies int
	}
	used int
}

func (m *replyMeter) add(t timing) {
	if m.used > 0 && m.runs[m.used-1].timing == t {
		m.runs[m.used-1].replies++
		return
	}
	if m.used == len(m.runs) {
		m.observe() // their write follows within microseconds
	}
	m.runs[m.used].timing, m.runs[m.used].replies = t, 1
	m.used++
}

// observe ends the time of the replies that have been added.
func (m *replyMeter) observe() {
	if m.used == 0 {
		return
	}
	now := connectionClock(m.conn)
	for _, run := range m.runs[:m.used] {
		m.requests.Observe(m.conn.ID, run.api, now-run.began, run.replies)
	}
	m.used = 0
}
