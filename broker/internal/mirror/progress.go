package mirror

import (
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror/copier"
	"github.com/klamm/klamm/protocol"
)

type partitionID struct {
	topic protocol.UUID
	index int32
}

// progress holds what the leaders of one image have reported. A partition whose leader has not is missing.
type progress map[partitionID]copier.Progress

// covers reports whether every partition of some topics is there.
func (p progress) covers(topics []*metadata.Topic) bool {
	for _, topic := range topics {
		for index := range int32(len(topic.Partitions)) {
			if _, reported := p[partitionID{topic.ID, index}]; !reported {
				return false
			}
		}
	}
	return true
}

// remaining counts the offsets between the copy and some ends.
func remaining(topics []*metadata.Topic, target ends, copied progress) (count int64) {
	for _, topic := range topics {
		for index := range int32(len(topic.Partitions)) {
			count += max(target[protocol.TopicPartition{Topic: topic.Name, Partition: index}]-copied[partitionID{topic.ID, index}].Copied, 0)
		}
	}
	return count
}

// behind is remaining for one topic, or nil unless it is known for every partition.
func behind(topic *metadata.Topic, source ends, copied progress) *int64 {
	for index := range int32(len(topic.Partitions)) {
		if _, known := source[protocol.TopicPartition{Topic: topic.Name, Partition: index}]; !known {
			return nil
		}
	}
	if topics := []*metadata.Topic{topic}; copied.covers(topics) {
		return new(remaining(topics, source, copied))
	}
	return nil
}

func hasGrown(topic *metadata.Topic, earlier, later ends) bool {
	for index := range int32(len(topic.Partitions)) {
		if at := (protocol.TopicPartition{Topic: topic.Name, Partition: index}); later[at] > earlier[at] {
			return true
		}
	}
	return false
}
