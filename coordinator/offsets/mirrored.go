package offsets

import "github.com/klamm/klamm/protocol"

// mirroredTag marks the record of an [Entry] that is Mirrored. It lies far above Kafka's tags, and Kafka passes over it.
const mirroredTag = 32000

// HasOwn reports whether a group has an offset, committed or pending, that no mirror has brought.
func (s *Store) HasOwn(groupID string) bool {
	if g := s.groups[groupID]; g != nil {
		for _, entries := range g.tables() {
			for _, entry := range entries.all() {
				if !entry.Mirrored {
					return true
				}
			}
		}
	}
	return false
}

// VisitMirrored passes on every offset that is Mirrored.
func (s *Store) VisitMirrored(visit func(group string, at protocol.TopicPartition, entry Entry)) {
	for _, g := range s.groups {
		for at, entry := range g.committed.all() {
			if entry.Mirrored {
				visit(g.id, at, entry)
			}
		}
	}
}
