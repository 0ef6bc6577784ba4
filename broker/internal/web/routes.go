package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// A handler answers a visit. What it returns is sent as JSON, unless it is nil
// because the handler has written the answer itself.
type handler func(*visit) (any, error)

// routes maps patterns of http.ServeMux to handlers. It is complete once the package is initialized.
var routes = map[string]handler{}

// enter adds a route, which is served only to those who have logged in.
func enter(pattern string, h handler) { routes[pattern] = h }

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	s.route(mux)
	mux.HandleFunc(anyRoute, s.unrouted)
	return mux
}

// router is an http.ServeMux, or a test that lists the routes.
type router interface {
	HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request))
}

func (s *Server) route(mux router) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeText(w, http.StatusOK, "ok") })
	mux.HandleFunc("GET /readyz", s.readiness)
	for pattern, h := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := s.visit(w, r, h); err != nil {
				writeError(w, err)
			}
		})
	}
	s.routeFaults(mux)
}

const anyRoute = "/"

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	for name, value := range browserHeaders {
		w.Header().Set(name, value)
	}
	extendWriteDeadline(w)
	if err := s.checkBrowser(r); err != nil {
		writeError(w, err)
		return
	}
	s.mux().ServeHTTP(w, r)
}

func (s *Server) readiness(w http.ResponseWriter, _ *http.Request) {
	if node, ok := s.node(); ok && node.ready() {
		writeText(w, http.StatusOK, "ready")
	} else {
		writeText(w, http.StatusServiceUnavailable, "not ready")
	}
}

// unrouted stands in for the mux's own 404 and 405, which are not JSON.
func (s *Server) unrouted(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := s.mux().Handler(&http.Request{Method: method, URL: r.URL}); pattern != anyRoute {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		writeError(w, errorf(http.StatusNotFound, "there is nothing at %.200q", r.URL.Path))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeError(w, errorf(http.StatusMethodNotAllowed, "%.200q takes %s", r.URL.Path, strings.Join(allowed, " or ")))
}

// visit runs a handler as the request's sender, for as long as the sender, the
// login and the node all last.
func (s *Server) visit(w http.ResponseWriter, r *http.Request, h handler) error {
	node, ok := s.node()
	if !ok {
		return errorf(http.StatusServiceUnavailable, "no node of this process is serving clients")
	}
	if node.Replicas == nil && strings.HasPrefix(r.URL.Path, "/api/") {
		return errorf(http.StatusServiceUnavailable, "node %d is only a controller; ask a broker", node.NodeID)
	}
	session, expires, err := s.logIn(r, node)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	defer context.AfterFunc(node.Running, func() { cancel(fmt.Errorf("node %d has stopped", node.NodeID)) })()
	if !expires.IsZero() {
		defer time.AfterFunc(time.Until(expires), func() { cancel(errorf(http.StatusUnauthorized, "the login has expired")) }).Stop()
	}

	answer, err := h(&visit{Context: ctx, server: s, node: node, image: node.Cluster.Image(), session: session, request: r, response: w})
	if answer != nil && err == nil {
		writeJSON(w, http.StatusOK, answer)
	}
	return err
}
