package server

import "net"

// maxHeldConnections bounds the connections that wait to be closed for their address's rate.
const maxHeldConnections = 256

// turnsAway disposes of a new connection if its address is over its quota. As in Kafka
// it is held for a moment before it is closed, which slows a client that dials in a loop.
// It counts against no other limit, so one address cannot use up the broker's.
func (s *Server) turnsAway(l *listener, rules *rules, host string, transport net.Conn) bool {
	if s.options.AdmitConnection == nil || rules.protected {
		return false
	}
	delay := s.options.AdmitConnection(host)
	if delay == 0 {
		return false
	}
	s.complaints.Warn().Str("listener", l.Name).Str("address", host).Msg("refused a connection: the address is over its connection_creation_rate")
	if s.held.Add(1) > maxHeldConnections {
		delay = 0
	}
	l.side.running.Go(func() {
		defer s.held.Add(-1)
		pause(l.ctx, delay)
		_ = transport.Close()
	})
	return true
}
