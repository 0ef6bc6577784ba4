package offsets

// What things weigh in memory beside the bytes of their texts.
const (
	entryBytes = 192
	// topicBytes is a topic's map in one group, which has room for eight entries from the start.
	topicBytes = 768
)

func entryWeight(metadata string) int { return entryBytes + len(metadata) }

// topicWeight includes the group's id, which may be long and is counted nowhere else.
func topicWeight(groupID, topic string) int { return topicBytes + len(groupID) + len(topic) }

// set enters an offset in one of a group's tables.
func (s *Store) set(g *group, t table, topic string, partition int32, entry Entry) {
	growth := entryWeight(entry.Metadata)
	if old, ok := t[topic][partition]; ok {
		growth -= entryWeight(old.Metadata)
	}
	if t.put(topic, partition, entry) {
		growth += topicWeight(g.id, topic)
		s.index(g, topic)
	}
	if growth != 0 {
		s.Memory.Add(growth)
	}
}

// unset takes an offset out of one of a group's tables, if it is there.
func (s *Store) unset(g *group, t table, topic string, partition int32) {
	old, ok := t[topic][partition]
	if !ok {
		return
	}
	s.Memory.Add(-entryWeight(old.Metadata))
	if t.remove(topic, partition); t[topic] == nil {
		s.Memory.Add(-topicWeight(g.id, topic))
	}
}

// Growth returns about how much a commit would add to the store's memory. An offset that
// replaces one with no less metadata adds nothing, even if it is pending for a while.
func (s *Store) Growth(commit *Commit) (bytes int) {
	var committed table
	if g := s.groups[commit.Group]; g != nil {
		committed = g.committed
	}
	for i := range commit.Partitions {
		p := &commit.Partitions[i]
		if old, ok := committed[p.Topic][p.Partition]; ok {
			bytes += len(p.Metadata) - len(old.Metadata)
			continue
		}
		bytes += entryWeight(p.Metadata)
		if committed[p.Topic] == nil && (i == 0 || commit.Partitions[i-1].Topic != p.Topic) {
			bytes += topicWeight(commit.Group, p.Topic)
		}
	}
	return bytes
}
