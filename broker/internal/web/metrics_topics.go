package web

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// maxTopicSeries bounds the topics that one node reports, since clients choose their number.
const maxTopicSeries = 1000

// collectTopics covers the topics that the visitor may describe. sizes is nil if they are not known.
func (s *scrape) collectTopics(node Node, id string, sizes map[protocol.UUID]int64) {
	type figures struct {
		replica.Traffic
		name string
		size int64
	}
	var topics []figures
	for topicID, traffic := range node.Replicas.Traffic() {
		if topic := s.image.TopicByID(topicID); topic != nil && s.may(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, topic.Name) {
			topics = append(topics, figures{traffic, topic.Name, sizes[topicID]})
		}
	}
	slices.SortFunc(topics, func(a, b figures) int {
		return cmp.Or(cmp.Compare(b.BytesIn+b.BytesOut+b.size, a.BytesIn+a.BytesOut+a.size), cmp.Compare(a.name, b.name))
	})
	for _, topic := range topics[:min(len(topics), maxTopicSeries)] {
		labels := []string{"node", id, "topic", topic.name}
		s.emit("topic_produced_bytes_total", "Bytes that the node has appended to a topic as a leader.", float64(topic.BytesIn), labels...)
		s.emit("topic_produced_records_total", "Records that the node has appended to a topic as a leader.", float64(topic.RecordsIn), labels...)
		s.emit("topic_consumed_bytes_total", "Bytes of a topic's records sent to consumers.", float64(topic.BytesOut), labels...)
		if sizes != nil {
			s.emit("topic_size_bytes", "Bytes of a topic's replicas on the node.", float64(topic.size), labels...)
		}
	}
	s.emit("topics_omitted", "Topics left out, as those with the fewest bytes.", float64(max(len(topics)-maxTopicSeries, 0)), "node", id)
}
