package classic

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/rebalance"
)

// maxListedTopics bounds a list inside a member's opaque bytes, which the limit
// on a request's entries does not see.
const maxListedTopics = 200_000

// subscribedTopics reads the list with which every version of a consumer's
// metadata begins.
func subscribedTopics(metadata []byte) (topics []string, ok bool) {
	reader := kbin.Reader{Src: metadata}
	reader.Int16()
	n := reader.ArrayLen()
	if n > maxListedTopics {
		return nil, false
	}
	for ; n > 0 && reader.Ok(); n-- {
		topics = append(topics, reader.String())
	}
	slices.Sort(topics)
	return topics, reader.Ok()
}

// ReadSubscription decodes a consumer's metadata. kmsg allocates for a list
// before it reads it, so the counts are looked at first.
func ReadSubscription(metadata []byte) (subscription kmsg.ConsumerMemberMetadata, ok bool) {
	reader := kbin.Reader{Src: metadata}
	version, topics := reader.Int16(), reader.ArrayLen()
	for i := int32(0); i < topics && reader.Ok(); i++ {
		reader.Span(int(reader.Int16()))
	}
	reader.NullableBytes()
	if version < 0 || topics > maxListedTopics || version >= 1 && reader.ArrayLen() > maxListedTopics {
		return subscription, false
	}
	ok = subscription.ReadFrom(metadata) == nil
	return subscription, ok
}

// ReadAssignment decodes a consumer's assignment, which may be empty, with the same care.
func ReadAssignment(encoded []byte) (assignment kmsg.ConsumerMemberAssignment, ok bool) {
	reader := kbin.Reader{Src: encoded}
	reader.Int16()
	ok = len(encoded) == 0 || reader.ArrayLen() <= maxListedTopics && assignment.ReadFrom(encoded) == nil
	return assignment, ok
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
func (g *Group) causeOfRejoin(m *member, joiner *Member) rebalance.Cause {
	if g.protocolType != ConsumerProtocol {
		return rebalance.Rejoin
	}
	before, _ := subscribedTopics(m.Protocols[0].Metadata)
	after, _ := subscribedTopics(joiner.Protocols[0].Metadata)
	switch {
	case !slices.Equal(before, after):
		return rebalance.Subscription
	case g.countPartitions() != g.partitions:
		return rebalance.Partitions
	default:
		return rebalance.Rejoin
	}
}
