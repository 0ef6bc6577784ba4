package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/broker/internal/registry/rest"
	"github.com/klamm/klamm/internal/setting"
)

// RegistryPath is where the HTTP port serves the schema registry.
const RegistryPath = "/registry"

// registryPath returns the part of a request's path that is the registry's, if the request is for it.
func (s *Server) registryPath(r *http.Request) (string, bool) {
	if s.options.RegistryOnly {
		return r.URL.EscapedPath(), true
	}
	if !strings.HasPrefix(r.URL.Path, RegistryPath) {
		return "", false
	}
	path, found := strings.CutPrefix(r.URL.EscapedPath(), RegistryPath)
	return path, found && (path == "" || path[0] == '/')
}

// serveRegistry applies the guards and the login of every other route, and words their errors as the registry does.
func (s *Server) serveRegistry(w http.ResponseWriter, r *http.Request, path string) {
	err := s.checkBrowser(r)
	if err == nil {
		err = s.visit(w, r, func(v *visit) (any, error) {
			if v.node.Registry == nil {
				return nil, errorf(http.StatusServiceUnavailable, "node %d is only a controller; ask a broker", v.node.NodeID)
			}
			began := time.Now()
			status := rest.Serve(rest.Call{
				Context: v.Context, Registry: v.node.Registry, Session: v.session,
				ClusterID: v.image.ClusterID(), Group: setting.KlammRegistryGroup.Get(v.node.Settings()),
				Request: r, Response: w, Path: path,
			})
			v.node.Registry.Requests().Observe(status, time.Since(began))
			return nil, nil
		})
	}
	if err != nil {
		status := statusOf(err)
		challenge(w, status)
		rest.Refuse(w, r, &catalog.Error{Code: catalog.Code(status), Message: s.redact(err).Error()})
	}
}
