package mirror

import (
	"maps"
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// changes returns what makes the offsets that are held here, for some topics by name, those of the source.
// None lies beyond what has been copied. A partition whose leader has not reported keeps what it has.
func (g sourceGroups) changes(held offsetsByGroup, topics map[string]*metadata.Topic, copied progress) (changes []groupOffsets) {
	for _, group := range slices.Sorted(maps.Keys(g.offsets)) {
		change := groupOffsets{Group: group}
		add := func(at protocol.TopicPartition, p position) {
			change.Offsets = append(change.Offsets, offset{at.Topic, topics[at.Topic].ID, at.Partition, p.offset, []byte(p.metadata)})
		}
		for at, p := range g.offsets[group] {
			if topics[at.Topic] == nil || p.offset == unstable {
				continue
			}
			report, reported := copied[partitionID{topics[at.Topic].ID, at.Partition}]
			p.offset = min(p.offset, report.Copied)
			if old, has := held[group][at]; reported && p.offset >= 0 && (!has || old != p) {
				add(at, p)
			}
		}
		for at := range held[group] {
			if _, kept := g.offsets[group][at]; !kept && topics[at.Topic] != nil {
				add(at, position{offset: deleted})
			}
		}
		if len(change.Offsets) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

// withRefusals adds the groups that the source withholds to those that this cluster has left.
func (g sourceGroups) withRefusals(left map[string]string) map[string]string {
	for _, group := range g.denied {
		left[group] = "the mirror's user lacks Describe on it in the source"
	}
	return left
}
