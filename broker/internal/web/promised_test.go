package web

import (
	"net/http"
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

type routeList promised.Offer

func (l routeList) HandleFunc(pattern string, _ func(http.ResponseWriter, *http.Request)) {
	l[pattern] = nil
}

func TestPromisedRoutesExist(t *testing.T) {
	patterns := routeList{}
	new(Server).route(patterns)
	promised.Hold(t, "routes.txt", promised.Offer(patterns))
}
