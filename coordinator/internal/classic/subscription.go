package classic

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/history"
)

// subscribedTopics reads the list with which every version of a consumer's
// metadata begins.
func subscribedTopics(metadata []byte) (topics []string, ok bool) {
	reader := kbin.Reader{Src: metadata}
	reader.Int16()
	for n := reader.ArrayLen(); n > 0 && reader.Ok(); n-- {
		topics = append(topics, reader.String())
	}
	slices.Sort(topics)
	return topics, reader.Ok()
}

// readSubscriptions returns the topics of all members, or nil if they cannot be known.
func (g *Group) readSubscriptions() map[string]bool {
	if g.protocolType != ConsumerProtocol {
		return nil
	}
	all := map[string]bool{}
	for _, m := range g.members {
		topics, ok := subscribedTopics(m.Metadata(g.protocol))
		if !ok {
			return nil
		}
		for _, topic := range topics {
			all[topic] = true
		}
	}
	return all
}

func (g *Group) countPartitions() (count int) {
	metadata := g.broker.Metadata()
	for name := range g.topics {
		topic, _ := metadata.Topic(name)
		count += int(topic.Partitions)
	}
	return count
}

// causeOfRejoin works out why a member has come back, which the protocol does not say.
func (g *Group) causeOfRejoin(m *member, joiner *Member) history.Cause {
	if g.protocolType != ConsumerProtocol {
		return history.Rejoin
	}
	before, _ := subscribedTopics(m.Protocols[0].Metadata)
	after, _ := subscribedTopics(joiner.Protocols[0].Metadata)
	switch {
	case !slices.Equal(before, after):
		return history.Subscription
	case g.countPartitions() != g.partitions:
		return history.Partitions
	default:
		return history.Rejoin
	}
}
