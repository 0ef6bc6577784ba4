package doctor

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

func (e *examination) checkStreamsTopics(g *group) {
	obstacle := g.Obstacle
	if obstacle == nil || len(g.Members) == 0 || g.settled() < settleTime {
		return
	}
	finding := Finding{Kind: StreamsNotReady, Severity: Critical, Group: g.ID}
	var reason string
	switch obstacle.Status {
	case protocol.StreamsMissingSourceTopics:
		reason, finding.Advice = "a source topic does not exist", "Create the source topics. A streams group creates only its internal topics."
	case protocol.StreamsMissingInternalTopics:
		reason = "an internal topic does not exist"
		finding.Advice = "The members cannot create their internal topics: grant them Create, or lower replication.factor. The broker's log has the refusal."
	default:
		reason = "a topic has the wrong number of partitions"
		finding.Advice = "Give topics that are joined the same number of partitions. If an internal topic no longer fits its source, reset the application."
	}
	// StreamsGroupDescribe shows a topology only to those who may see all its topics.
	if !slices.ContainsFunc(obstacle.Topics, func(topic string) bool { return !e.maySee(kmsg.ACLResourceTypeTopic, topic) }) {
		reason = obstacle.Detail
	}
	finding.Evidence = fmt.Sprintf("the group has %s and no task can run: %s", plural(len(g.Members), "member"), reason)
	e.find(finding)
}
