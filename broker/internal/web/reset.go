package web

import (
	"errors"
	"net/http"
)

// ErrNotThrowaway is wrapped by the error of a cluster that refuses to be reset.
var ErrNotThrowaway = errors.New("only a throwaway cluster can be reset")

// reset outlasts the nodes as the fault routes do, since it restarts those that are stopped.
func (s *Server) reset(w http.ResponseWriter, r *http.Request) {
	v, err := s.visitAsAdministrator(w, r)
	if err == nil && r.ContentLength != 0 {
		err = v.decode(&struct{}{})
	}
	if err == nil {
		err = s.options.Reset(v)
	}
	switch {
	case errors.Is(err, ErrNotThrowaway):
		writeError(w, errorf(http.StatusForbidden, "%v", err))
	case err != nil:
		writeError(w, s.redact(err))
	default:
		writeJSON(w, http.StatusOK, struct{}{})
	}
}
