package web

import (
	"net/http"
	"strings"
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
				writeError(w, s.redact(err))
			}
		})
	}
	s.routeFaults(mux)
	mux.HandleFunc("POST /api/v1/reset", s.reset)
}

const anyRoute = "/"

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	for name, value := range browserHeaders {
		w.Header().Set(name, value)
	}
	extendWriteDeadline(w)
	if path, ok := s.registryPath(r); ok {
		s.serveRegistry(w, r, path)
		return
	}
	if err := s.checkBrowser(r); err != nil {
		writeError(w, err)
		return
	}
	s.mux().ServeHTTP(w, r)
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
