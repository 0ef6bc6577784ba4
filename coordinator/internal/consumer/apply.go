package consumer

import (
	"fmt"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/record"
)

// add adds one of the group's records to the shard's batch. name is the member
// id or the regular expression, for the types that have one.
func (g *Group) add(kind record.Type, value []byte, name ...string) {
	g.shard.Add(record.Key(kind, append([]string{g.id}, name...)...), value)
}

// AddCreation adds the record that makes an empty group exist.
func (g *Group) AddCreation() { g.add(record.ConsumerGroupMetadata, encodeEpoch(g.epoch, 0)) }

// addMemberTombstones keeps to the order in which Kafka insists on reading them.
func (g *Group) addMemberTombstones(id string) {
	g.add(record.ConsumerGroupCurrentAssignment, nil, id)
	g.add(record.ConsumerGroupTargetAssignment, nil, id)
	g.add(record.ConsumerGroupMemberMetadata, nil, id)
}

// AddTombstones adds the records that delete the group to the shard's batch.
func (g *Group) AddTombstones() {
	for id := range g.members {
		g.addMemberTombstones(id)
	}
	for regex := range g.matches {
		g.add(record.ConsumerGroupRegularExpression, nil, regex)
	}
	g.add(record.ConsumerGroupTargetMetadata, nil)
	g.add(record.ConsumerGroupPartitionMetadata, nil) // written by Kafka until 4.1
	g.add(record.ConsumerGroupMetadata, nil)
}

// Apply takes in one of the group's records; name is the rest of its key. The
// tombstone of the group itself is the caller's to act on.
func (g *Group) Apply(kind record.Type, name string, value []byte) error {
	if value == nil {
		g.applyTombstone(kind, name)
		return nil
	}
	r := record.NewReader(value)
	switch kind {
	case record.ConsumerGroupMetadata:
		g.epoch, g.fingerprint = decodeEpoch(r)
	case record.ConsumerGroupTargetMetadata:
		g.targetEpoch, g.targetMs = decodeEpoch(r)
	case record.ConsumerGroupTargetAssignment:
		target := decodeTarget(r)
		g.memory.Add(weighTarget(target) - weighTarget(g.targets[name]))
		g.targets[name] = target
	case record.ConsumerGroupRegularExpression:
		matches := decodeMatches(r)
		g.memory.Add(memory.Names(matches) - memory.Names(g.matches[name]))
		g.matches[name] = matches
	case record.ConsumerGroupMemberMetadata:
		g.setProfile(g.memberOrNew(name), decodeProfile(r))
	case record.ConsumerGroupCurrentAssignment:
		g.setProgress(g.memberOrNew(name), decodeProgress(r))
	}
	if err := r.Complete(); err != nil {
		return fmt.Errorf("decoding a record of type %d of group %q: %w", kind, g.id, err)
	}
	return nil
}

func (g *Group) applyTombstone(kind record.Type, name string) {
	switch m := g.members[name]; {
	case kind == record.ConsumerGroupTargetAssignment:
		g.memory.Add(-weighTarget(g.targets[name]))
		delete(g.targets, name)
	case kind == record.ConsumerGroupRegularExpression:
		g.memory.Add(-memory.Names(g.matches[name]))
		delete(g.matches, name)
	case kind == record.ConsumerGroupCurrentAssignment && m != nil:
		g.setProgress(m, progress{epoch: leaveEpoch, previousEpoch: leaveEpoch})
	case kind == record.ConsumerGroupMemberMetadata && m != nil:
		g.setProgress(m, progress{})
		g.setProfile(m, profile{})
		m.stopTimers()
		g.memory.Add(-weighMember(name))
		delete(g.members, name)
	}
}

// setProfile and setProgress release only what is still the member's: in a
// log that is being compacted, a successor's claim can come first.
func (g *Group) setProfile(m *member, next profile) {
	if g.holder(m.instanceID) == m {
		delete(g.static, *m.instanceID)
	}
	g.census.count(&m.profile, -1)
	g.memory.Add(next.weight() - m.profile.weight())
	m.profile = next
	g.census.count(&m.profile, +1)
	if m.instanceID != nil {
		g.static[*m.instanceID] = m
	}
}

func (g *Group) setProgress(m *member, next progress) {
	for _, held := range []holdings{m.assigned, m.revoking} {
		for p := range held {
			if g.owners[p] == m {
				delete(g.owners, p)
			}
		}
	}
	g.memory.Add(next.weight() - m.progress.weight())
	m.progress = next
	for _, held := range []holdings{m.assigned, m.revoking} {
		for p := range held {
			g.owners[p] = m
		}
	}
}
