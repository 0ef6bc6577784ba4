// Package offsets keeps the committed offsets of one shard's groups, and those
// that open transactions would commit. It knows nothing of membership. All of
// it runs under the shard's lock.
package offsets

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/protocol"
)

// Entry is what a group has committed for one partition.
type Entry struct {
	Offset      int64
	LeaderEpoch int32
	// Mirrored says that a mirror has brought the offset from another cluster.
	Mirrored bool
	Metadata string
	// TopicID is zero in records from before Kafka 4.1, and in those with an ExpireMs.
	TopicID  protocol.UUID
	CommitMs int64
	// ExpireMs is -1 unless an old client chose its own retention.
	ExpireMs int64

	// position is the record's offset in the log. It, and not the order of
	// markers, decides between two commits, since it does for compaction.
	position int64
}

// table holds entries by topic and partition.
type table map[string]map[int32]Entry

// put copies topic if it keeps it, and reports whether the topic is new to the table.
func (t table) put(topic string, partition int32, entry Entry) (added bool) {
	partitions := t[topic]
	if added = partitions == nil; added {
		partitions = map[int32]Entry{}
		t[strings.Clone(topic)] = partitions
	}
	partitions[partition] = entry
	return added
}

func (t table) remove(topic string, partition int32) {
	delete(t[topic], partition)
	if len(t[topic]) == 0 {
		delete(t, topic)
	}
}

func (t table) all() iter.Seq2[protocol.TopicPartition, Entry] {
	return func(yield func(protocol.TopicPartition, Entry) bool) {
		for topic, partitions := range t {
			for partition, entry := range partitions {
				if !yield(protocol.TopicPartition{Topic: topic, Partition: partition}, entry) {
					return
				}
			}
		}
	}
}

func (t table) sorted() iter.Seq2[protocol.TopicPartition, Entry] {
	return func(yield func(protocol.TopicPartition, Entry) bool) {
		for _, topic := range slices.Sorted(maps.Keys(t)) {
			for _, partition := range slices.Sorted(maps.Keys(t[topic])) {
				if !yield(protocol.TopicPartition{Topic: topic, Partition: partition}, t[topic][partition]) {
					return
				}
			}
		}
	}
}

type group struct {
	id        string
	committed table
	// pending holds the offsets of open transactions, by producer id.
	pending map[int64]table
	// visited says that nothing has been committed since VisitCommitted.
	visited bool
}

// Store holds the offsets of one shard.
type Store struct {
	// Memory is what the offsets hold.
	Memory memory.Account

	shard  *shard.Shard
	groups map[string]*group
	// byTopic holds the groups that have any offset of a topic, committed or pending.
	byTopic map[string]map[*group]struct{}
	// transactions holds, by producer id, the groups that a marker must visit.
	transactions map[int64][]*group
	// unvisited says that some group is not visited.
	unvisited bool
	// key and value are reused for encoding.
	key, value []byte
}

// NewStore returns an empty store that writes to s.
func NewStore(s *shard.Shard) *Store {
	return &Store{shard: s, groups: map[string]*group{}, byTopic: map[string]map[*group]struct{}{}, transactions: map[int64][]*group{}}
}

// Groups yields the groups that have offsets, committed or pending.
func (s *Store) Groups() iter.Seq[string] { return maps.Keys(s.groups) }

// Holds reports whether a group has any offset, committed or pending.
func (s *Store) Holds(groupID string) bool { return s.groups[groupID] != nil }

// Get returns a committed offset.
func (s *Store) Get(groupID string, at protocol.TopicPartition) (entry Entry, ok bool) {
	if g := s.groups[groupID]; g != nil {
		entry, ok = g.committed[at.Topic][at.Partition]
	}
	return entry, ok
}

// Committed yields a group's committed offsets in order.
func (s *Store) Committed(groupID string) iter.Seq2[protocol.TopicPartition, Entry] {
	if g := s.groups[groupID]; g != nil {
		return g.committed.sorted()
	}
	return table(nil).all()
}

// IsPending reports whether an open transaction would commit the offset.
func (s *Store) IsPending(groupID string, at protocol.TopicPartition) bool {
	if g := s.groups[groupID]; g != nil {
		for _, pending := range g.pending {
			if _, ok := pending[at.Topic][at.Partition]; ok {
				return true
			}
		}
	}
	return false
}

// DeleteIf adds tombstones for a group's offsets, committed or pending, that
// are doomed. It spills, and the caller flushes the rest.
func (s *Store) DeleteIf(groupID string, doomed func(protocol.TopicPartition, Entry) bool) error {
	g := s.groups[groupID]
	if g == nil {
		return nil
	}
	for _, entries := range g.tables() {
		for at, entry := range entries.all() {
			if !doomed(at, entry) {
				continue
			}
			s.AddTombstone(groupID, at)
			if err := s.shard.Spill(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) put(groupID, topic string, partition int32, entry Entry, producerID int64) {
	g := s.groups[groupID]
	if g == nil {
		g = &group{id: strings.Clone(groupID), committed: table{}}
		s.groups[g.id] = g
	}
	if producerID == shard.NoProducer {
		s.commit(g, topic, partition, entry)
		return
	}
	if g.pending == nil {
		g.pending = map[int64]table{}
	}
	if g.pending[producerID] == nil {
		g.pending[producerID] = table{}
		s.transactions[producerID] = append(s.transactions[producerID], g)
	}
	s.set(g, g.pending[producerID], topic, partition, entry)
}

func (s *Store) commit(g *group, topic string, partition int32, entry Entry) {
	s.set(g, g.committed, topic, partition, entry)
	g.visited, s.unvisited = false, true
}

// VisitCommitted passes on every offset of the groups that have committed since the last call.
func (s *Store) VisitCommitted(visit func(group string, at protocol.TopicPartition, offset int64)) {
	if !s.unvisited {
		return
	}
	s.unvisited = false
	for _, g := range s.groups {
		if g.visited {
			continue
		}
		g.visited = true
		for topic, partitions := range g.committed {
			for partition, entry := range partitions {
				visit(g.id, protocol.TopicPartition{Topic: topic, Partition: partition}, entry.Offset)
			}
		}
	}
}

// remove takes pending offsets too: the tombstone is later in the log, so after
// compaction it would have won.
func (s *Store) remove(groupID, topic string, partition int32) {
	g := s.groups[groupID]
	if g == nil {
		return
	}
	s.unset(g, g.committed, topic, partition)
	for producerID, pending := range g.pending {
		if s.unset(g, pending, topic, partition); len(pending) == 0 {
			delete(g.pending, producerID)
		}
	}
	s.unindex(g, topic)
	s.forgetIfEmpty(g)
}

// EndTransaction commits or discards what a producer has pending.
func (s *Store) EndTransaction(marker protocol.Marker) {
	for _, g := range s.transactions[marker.ProducerID] {
		if marker.Commit {
			for topic, partitions := range g.pending[marker.ProducerID] {
				for partition, entry := range partitions {
					if old, ok := g.committed[topic][partition]; !ok || old.position < entry.position {
						s.commit(g, topic, partition, entry)
					}
				}
			}
		}
		ended := g.pending[marker.ProducerID]
		delete(g.pending, marker.ProducerID)
		for topic, partitions := range ended {
			for partition := range partitions {
				s.unset(g, ended, topic, partition)
			}
			s.unindex(g, topic)
		}
		s.forgetIfEmpty(g)
	}
	delete(s.transactions, marker.ProducerID)
}

func (s *Store) forgetIfEmpty(g *group) {
	if len(g.committed) == 0 && len(g.pending) == 0 && s.groups[g.id] == g {
		delete(s.groups, g.id)
	}
}
