package web

import (
	"strconv"

	"github.com/klamm/klamm/broker/internal/metrics"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

// collectRegistry does not load a registry that nobody has used.
func (s *scrape) collectRegistry(node Node, id string) {
	requests := node.Registry.Requests()
	for _, class := range []int{2, 4, 5} {
		s.emit("registry_requests_total", "Requests that the schema registry has answered.", float64(requests.ByClass[class].Load()),
			"node", id, "status", strconv.Itoa(class)+"xx")
	}
	s.emitHistogram("registry_request_duration_seconds", "Time that the schema registry takes to answer.", metrics.Sum(&requests.Latency), "node", id)
	if !node.Registry.Loaded() {
		return
	}
	var subjects, versions float64
	last := ""
	for version := range node.Registry.Cached().WithPrefix(catalog.AllContexts) {
		if !version.Deleted {
			subjects, versions, last = subjects+one(version.Subject != last), versions+1, version.Subject
		}
	}
	s.emit("registry_subjects", "Subjects that have a version.", subjects, "node", id)
	s.emit("registry_versions", "Versions of all subjects, without the deleted ones.", versions, "node", id)
}
