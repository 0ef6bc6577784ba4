package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// listedPartitions is how many of the partitions that a node waits for are named.
const listedPartitions = 5

func (s *Server) readiness(w http.ResponseWriter, r *http.Request) {
	reason := "the broker is starting or has stopped"
	if s.options.Started() {
		for _, node := range s.options.Nodes() {
			awaited := s.awaitedBy(node, r)
			if awaited == "" {
				writeText(w, http.StatusOK, "ready")
				return
			}
			reason = fmt.Sprintf("node %d %s", node.NodeID, awaited)
		}
	}
	writeText(w, http.StatusServiceUnavailable, "not ready: "+reason)
}

// awaitedBy says why a rollout should not go on past a node, or nothing.
func (s *Server) awaitedBy(node Node, r *http.Request) string {
	switch {
	case node.Running.Err() != nil:
		return "is stopping"
	case node.Recovering:
		return "is recovering its logs"
	case !node.ready():
		return "is fenced or shutting down"
	}
	waiting := node.Rejoining()
	if len(waiting) == 0 {
		return ""
	}
	reason := fmt.Sprintf("is not yet back in sync in %d of its partitions", len(waiting))
	// The route is open to all, but the names of topics are not.
	session, _, err := s.logIn(r, node)
	if err != nil {
		return reason
	}
	var names []string
	for _, partition := range waiting[:min(len(waiting), listedPartitions)] {
		if node.Guard.Allows(session, kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, partition.Topic) {
			names = append(names, partition.String())
		}
	}
	if len(names) > 0 {
		reason += ", such as " + strings.Join(names, ", ")
	}
	return reason
}
