package web

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/server"
)

func (s *scrape) collectRequests(node Node, id string) {
	traffic := &node.Traffic
	for api, count := range traffic.Requests() {
		s.emit("requests_total", "Requests on the client listeners.", float64(count), "node", id, "api", api)
	}
	produced, consumed, replicated := traffic.Bytes()
	s.emit("produced_bytes_total", "Bytes of Produce requests.", float64(produced), "node", id)
	s.emit("consumed_bytes_total", "Bytes of records that Fetch has sent to consumers.", float64(consumed), "node", id)
	s.emit("replicated_bytes_total", "Bytes of records sent to followers.", float64(replicated), "node", id)
	s.emit("connections", "Open connections to the Kafka listeners.", float64(node.Server.Connections()), "node", id)

	requests := node.Server.Requests()
	for api, latency := range requests.Latencies() {
		s.emitHistogram("request_duration_seconds", "Time from reading a request to writing its reply, less any wait for records that a fetch asked for.",
			latency, "node", id, "api", api.String())
	}
	for failure, count := range requests.Errors.Read() {
		s.emit("request_errors_total", "Error codes in replies, for whole requests and for their parts.", float64(count),
			"node", id, "api", failure.API.String(), "code", codeName(failure.Code))
	}
}

// codeName gives a code that has no name as its number, so that no two share a series.
func codeName(code int16) string {
	if known := kerr.TypedErrorForCode(code); known != nil && known.Code == code {
		return known.Message
	}
	return strconv.Itoa(int(code))
}

func (s *scrape) collectMemory() {
	usage := s.server.options.Budget.Usage()
	s.emit("request_memory_used_bytes", "Memory that requests and replies hold.", float64(usage.UsedBytes))
	s.emit("request_memory_limit_bytes", "Memory that requests and replies may hold.", float64(usage.LimitBytes))
	s.emit("request_memory_waiting_connections", "Connections that wait for that memory.", float64(usage.Waiting))
}

func (s *scrape) collectSecurity(node Node, id string) {
	var expected []server.Login
	for _, l := range node.Server.Listeners() {
		if l.SASL || l.TLS {
			expected = append(expected, server.Login{Listener: l.Name}, server.Login{Listener: l.Name, Failed: true})
		}
	}
	for login, count := range node.Server.Logins().Read(expected...) {
		outcome := "succeeded"
		if login.Failed {
			outcome = "failed"
		}
		s.emit("logins_total", "Logins with SASL or a client certificate.", float64(count), "node", id, "listener", login.Listener, "outcome", outcome)
	}
	for _, expiry := range node.Server.Stores().Expiries() {
		store := "key"
		if expiry.Trusted {
			store = "trust"
		}
		s.emit("certificate_expiry_timestamp_seconds", "When the first certificate of a store in force expires.", float64(expiry.At.Unix()),
			"node", id, "listener", expiry.Listener, "store", store)
	}
}
