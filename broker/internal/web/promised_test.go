package web

import (
	"net/http"
	"testing"

	"github.com/klamm/klamm/internal/promised"
)

type routeList []string

func (l *routeList) HandleFunc(pattern string, _ func(http.ResponseWriter, *http.Request)) {
	*l = append(*l, pattern)
}

func TestPromisedRoutesExist(t *testing.T) {
	var patterns routeList
	new(Server).route(&patterns)
	promised.Hold(t, "routes", patterns)
}
