package web

import (
	"net/http"
	"slices"
	"strings"
)

// A handler answers a visit. What it returns is sent as JSON, unless it is nil
// because the handler has written the answer itself.
type handler func(*visit) (any, error)

// routes maps patterns of http.ServeMux to handlers. It is complete once the package is initialized.
var routes = map[string]handler{}

// enter adds a route, which is served only to those who have logged in.
// One that changes something lists the parameters that it takes besides name.
func enter(pattern string, h handler, parameters ...string) {
	if routes[pattern] = h; strings.HasPrefix(pattern, "GET ") {
		return
	}
	routes[pattern] = func(v *visit) (any, error) {
		if err := v.refuseUnread(parameters); err != nil {
			return nil, err
		}
		return h(v)
	}
}

// refuseUnread keeps a change from ignoring part of its request, such as a dryRun in the wrong place.
func (v *visit) refuseUnread(parameters []string) error {
	for name := range v.request.URL.Query() {
		if name != "name" && !slices.Contains(parameters, name) {
			return errorf(http.StatusBadRequest, "this route has no parameter %.50q, so nothing was changed", name)
		}
	}
	if v.request.Method == http.MethodDelete && v.request.ContentLength != 0 {
		return v.decode(&struct{}{})
	}
	return nil
}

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
