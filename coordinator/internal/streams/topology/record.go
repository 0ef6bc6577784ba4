package topology

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/record"
)

// Encode returns the value of the topology's record, in Kafka's layout. Two
// topologies are the same if their values are.
func (t *Topology) Encode() []byte {
	value := kbin.AppendCompactArrayLen(kbin.AppendInt32(record.NewValue(), t.Epoch), len(t.Subtopologies))
	for _, s := range t.Subtopologies {
		value = kbin.AppendCompactString(value, s.SubtopologyID)
		value = record.AppendStrings(record.AppendStrings(value, s.SourceTopics), s.SourceTopicRegex)
		value = appendTopics(value, s.StateChangelogTopics)
		value = record.AppendStrings(value, s.RepartitionSinkTopics)
		value = appendTopics(value, s.RepartitionSourceTopics)
		value = kbin.AppendCompactArrayLen(value, len(s.CopartitionGroups))
		for _, group := range s.CopartitionGroups {
			value = appendIndexes(appendIndexes(value, group.SourceTopics), group.SourceTopicRegex)
			value = record.AppendTags(appendIndexes(value, group.RepartitionSourceTopics))
		}
		value = record.AppendTags(value)
	}
	return record.AppendTags(value)
}

// Decode reverses [Topology.Encode].
func Decode(r *record.Reader) *Topology {
	t := &Topology{Epoch: r.Int32()}
	r.Each(func() {
		s := Subtopology{
			SubtopologyID: r.CompactString(), SourceTopics: r.Strings(), SourceTopicRegex: r.Strings(),
			StateChangelogTopics: readTopics(r), RepartitionSinkTopics: r.Strings(), RepartitionSourceTopics: readTopics(r),
		}
		r.Each(func() {
			s.CopartitionGroups = append(s.CopartitionGroups, kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup{
				SourceTopics: readIndexes(r), SourceTopicRegex: readIndexes(r), RepartitionSourceTopics: readIndexes(r),
			})
			r.Tags()
		})
		r.Tags()
		t.Subtopologies = append(t.Subtopologies, s)
	})
	r.Tags()
	slices.SortStableFunc(t.Subtopologies, compareIDs)
	return t
}

func appendTopics(dst []byte, topics []kmsg.TopicInfo) []byte {
	dst = kbin.AppendCompactArrayLen(dst, len(topics))
	for _, topic := range topics {
		dst = kbin.AppendInt16(kbin.AppendInt32(kbin.AppendCompactString(dst, topic.Topic), topic.NumPartitions), topic.ReplicationFactor)
		dst = kbin.AppendCompactArrayLen(dst, len(topic.Configs))
		for _, config := range topic.Configs {
			dst = record.AppendTags(kbin.AppendCompactString(kbin.AppendCompactString(dst, config.Key), config.Value))
		}
		dst = record.AppendTags(dst)
	}
	return dst
}

func readTopics(r *record.Reader) (topics []kmsg.TopicInfo) {
	r.Each(func() {
		topic := kmsg.TopicInfo{Topic: r.CompactString(), NumPartitions: r.Int32(), ReplicationFactor: r.Int16()}
		r.Each(func() {
			topic.Configs = append(topic.Configs, kmsg.TopicInfoConfig{Key: r.CompactString(), Value: r.CompactString()})
			r.Tags()
		})
		r.Tags()
		topics = append(topics, topic)
	})
	return topics
}

func appendIndexes(dst []byte, indexes []int16) []byte {
	dst = kbin.AppendCompactArrayLen(dst, len(indexes))
	for _, index := range indexes {
		dst = kbin.AppendInt16(dst, index)
	}
	return dst
}

func readIndexes(r *record.Reader) (indexes []int16) {
	r.Each(func() { indexes = append(indexes, r.Int16()) })
	return indexes
}
