package modern

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/klamm/klamm/coordinator/view"
)

// noVersion is the version of no metadata.
const noVersion = -1

// Epoch returns the group epoch.
func (g *Group[M, U]) Epoch() int32 { return g.epoch }

// MetadataHash returns the hash of the subscribed topics when the epoch began.
func (g *Group[M, U]) MetadataHash() int64 { return g.metadataHash }

// AddCreation adds the record that makes an empty group exist.
func (g *Group[M, U]) AddCreation() { g.AddEpoch(g.epoch, 0) }

// AddNextEpoch adds the record that begins the next epoch.
func (g *Group[M, U]) AddNextEpoch(metadataHash int64) { g.AddEpoch(g.epoch+1, metadataHash) }

// AddNextEpochOf is AddNextEpoch for a group that is going to have so many members.
// With none there is nothing to assign, and the next member need not wait for the assignor.
func (g *Group[M, U]) AddNextEpochOf(members int, metadataHash int64) {
	g.AddNextEpoch(metadataHash)
	if members == 0 {
		g.AddTargetEpoch(g.epoch+1, 0)
	}
}

// AddEpoch adds the group's metadata record.
func (g *Group[M, U]) AddEpoch(epoch int32, metadataHash int64) {
	g.Add(g.kind.GroupMetadata, g.protocol.EncodeEpoch(epoch, metadataHash))
}

// ApplyEpoch takes in the group's metadata record.
func (g *Group[M, U]) ApplyEpoch(epoch int32, metadataHash int64) {
	g.epoch, g.metadataHash = epoch, metadataHash
}

// IsChecked reports whether the group has been checked against this metadata,
// which spares most heartbeats a look at the topics.
func (g *Group[M, U]) IsChecked(metadata view.Metadata) bool {
	return g.checkedVersion == metadata.Version()
}

// MarkChecked notes that the group is up to date with this metadata.
func (g *Group[M, U]) MarkChecked(metadata view.Metadata) { g.checkedVersion = metadata.Version() }

// MarkUnchecked has the next heartbeat look at the topics again.
func (g *Group[M, U]) MarkUnchecked() { g.checkedVersion = noVersion }

// Counts holds how many members want each of some names, so that one member's
// change costs nothing for the others. It has no zero counts.
type Counts map[string]int

// Add changes the count of each name by delta.
func (c Counts) Add(delta int, names ...string) {
	for _, name := range names {
		if c[name] += delta; c[name] == 0 {
			delete(c, name)
		}
	}
}

// HashTopics returns a number that changes when any of the named topics is
// created, grown or deleted, and so calls for a new assignment. It is zero if
// none exists. Kafka computes its metadata hash another way, so a group that comes
// from Kafka has one needless epoch, in which nothing moves.
func HashTopics(metadata view.Metadata, names Counts) (sum int64) {
	hash := fnv.New64a()
	for name := range names {
		if topic, ok := metadata.Topic(name); ok {
			hash.Reset()
			_, _ = hash.Write(append(binary.BigEndian.AppendUint32(nil, uint32(topic.Partitions)), topic.ID[:]...)) // never fails
			sum += int64(hash.Sum64())
		}
	}
	return sum
}

// ExistingTopics returns those of the named topics that exist.
func ExistingTopics(metadata view.Metadata, names []string) []view.Topic {
	topics := make([]view.Topic, 0, len(names))
	for _, name := range names {
		if topic, ok := metadata.Topic(name); ok {
			topics = append(topics, topic)
		}
	}
	return topics
}

// SortedNames returns names in order, each once, as a subscription is kept.
func SortedNames(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
