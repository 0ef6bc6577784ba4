package offsets

import (
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/protocol"
)

func (g *group) tables() []table {
	return slices.AppendSeq([]table{g.committed}, maps.Values(g.pending))
}

func (s *Store) index(g *group, topic string) {
	if s.byTopic[topic] == nil {
		s.byTopic[strings.Clone(topic)] = map[*group]struct{}{}
	}
	s.byTopic[topic][g] = struct{}{}
}

// unindex undoes index, unless the group still has an offset of the topic.
func (s *Store) unindex(g *group, topic string) {
	if g.committed[topic] != nil {
		return
	}
	for _, pending := range g.pending {
		if pending[topic] != nil {
			return
		}
	}
	if delete(s.byTopic[topic], g); len(s.byTopic[topic]) == 0 {
		delete(s.byTopic, topic)
	}
}

// Topics lists the topics of which any group has an offset, committed or pending.
func (s *Store) Topics() []string { return slices.Collect(maps.Keys(s.byTopic)) }

// DeleteOfTopicIf is [Store.DeleteIf] for one topic in all groups. It looks at no other offset.
func (s *Store) DeleteOfTopicIf(topic string, doomed func(Entry) bool) error {
	for g := range s.byTopic[topic] {
		for _, entries := range g.tables() {
			for partition, entry := range entries[topic] {
				if !doomed(entry) {
					continue
				}
				s.AddTombstone(g.id, protocol.TopicPartition{Topic: topic, Partition: partition})
				if err := s.shard.Spill(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
