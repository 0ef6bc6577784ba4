package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/fault"
	"github.com/klamm/klamm/internal/testkit/promised"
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

// exchanges has what each route of the API takes, if anything, and gives.
var exchanges = map[string]struct{ body, answer any }{
	"GET /api/v1/brokers": {nil, clusterView{}},
	"GET /api/v1/doctor":  {nil, doctor.Report{}},

	"GET /api/v1/topics":                  {nil, topicList{}},
	"POST /api/v1/topics":                 {newTopic{}, createdTopic{}},
	"GET /api/v1/topics/{topic}":          {nil, topicView{}},
	"DELETE /api/v1/topics/{topic}":       {nil, deletedTopic{}},
	"GET /api/v1/topics/{topic}/records":  {nil, pageView{}},
	"POST /api/v1/topics/{topic}/records": {newRecord{}, writtenRecord{}},
	"GET /api/v1/topics/{topic}/tail":     {nil, []recordView{}},

	"GET /api/v1/groups":                             {nil, doctor.Report{}},
	"GET /api/v1/groups/{group}":                     {nil, groupView{}},
	"POST /api/v1/groups/{group}/offsets":            {offsetReset{}, resetView{}},
	"DELETE /api/v1/groups/{group}/members/{member}": {nil, evictedMember{}},

	"GET /api/v1/faults":                   {nil, faultsView{}},
	"DELETE /api/v1/faults":                {nil, faultsView{}},
	"POST /api/v1/faults/stop":             {brokerBody{}, faultsView{}},
	"POST /api/v1/faults/kill":             {brokerBody{}, faultsView{}},
	"POST /api/v1/faults/restart":          {restartBody{}, faultsView{}},
	"POST /api/v1/faults/move-leader":      {fault.LeaderMove{}, moveView{}},
	"POST /api/v1/faults/move-coordinator": {fault.CoordinatorMove{}, moveView{}},
	"POST /api/v1/faults/hold":             {followerBody{}, faultsView{}},
	"POST /api/v1/faults/release":          {followerBody{}, faultsView{}},
	"POST /api/v1/faults/rebalance":        {rebalanceBody{}, faultsView{}},
	"POST /api/v1/faults/requests":         {requestsBody{}, ruleView{}},
	"DELETE /api/v1/faults/requests/{id}":  {nil, faultsView{}},
}

func TestPromisedJSONFieldsExist(t *testing.T) {
	var patterns routeList
	new(Server).route(&patterns)
	lines := promised.JSONLines("an error is", errorBody{})
	for _, pattern := range patterns {
		exchange, listed := exchanges[pattern]
		if !listed {
			assert.NotContains(t, pattern, "/api/", "a route of the API needs its entry in exchanges")
			continue
		}
		route := strings.Replace(pattern, "/api/v1/", "", 1)
		lines = append(lines, promised.JSONLines(route+" gives", exchange.answer)...)
		if exchange.body != nil {
			lines = append(lines, promised.JSONLines(route+" takes", exchange.body)...)
		}
	}
	promised.Hold(t, "http-json", lines)
}
