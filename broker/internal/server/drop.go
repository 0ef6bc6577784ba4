package server

import "context"

// DropClients closes the clients' connections, even those whose request is stuck in its
// handler, and goes on accepting new ones. It does not wait.
func (s *Server) DropClients() {
	s.clients.mutex.Lock()
	defer s.clients.mutex.Unlock()
	if s.clients.connected != nil {
		s.clients.drop()
		s.clients.connected = nil
	}
}

// connectionContext returns the context that ends at the next drop, or with the side.
func (s *side) connectionContext() context.Context {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.connected == nil {
		s.connected, s.drop = context.WithCancel(s.ctx)
	}
	return s.connected
}
