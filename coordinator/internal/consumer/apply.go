package consumer

import (
	"fmt"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
)

// AddTombstones adds the records that delete the group to the shard's batch.
func (g *Group) AddTombstones() {
	for id := range g.Members {
		g.AddMemberTombstones(id)
	}
	for regex := range g.matches {
		g.Add(record.ConsumerGroupRegularExpression, nil, regex)
	}
	g.AddGroupTombstones(record.ConsumerGroupPartitionMetadata) // written by Kafka until 4.1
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
		g.ApplyEpoch(DecodeEpoch(r))
	case record.ConsumerGroupTargetMetadata:
		g.ApplyTargetEpoch(modern.DecodeTargetEpoch(r))
	case record.ConsumerGroupTargetAssignment:
		g.ApplyTarget(name, assign.DecodeTarget(r))
	case record.ConsumerGroupRegularExpression:
		// The version and the time are of no use: after loading, the first heartbeat matches every expression again.
		matches, _, _ := DecodeMatches(r)
		g.Memory().Add(memory.Names(matches) - memory.Names(g.matches[name]))
		g.matches[name] = matches
	case record.ConsumerGroupMemberMetadata:
		g.setMetadata(g.memberOrNew(name), DecodeMemberMetadata(r))
	case record.ConsumerGroupCurrentAssignment:
		g.setAssignment(g.memberOrNew(name), DecodeCurrentAssignment(r))
	}
	if err := r.Complete(); err != nil {
		return fmt.Errorf("decoding a record of type %d of group %q: %w", kind, g.ID, err)
	}
	return nil
}

func (g *Group) applyTombstone(kind record.Type, name string) {
	switch m := g.Members[name]; {
	case kind == record.ConsumerGroupTargetAssignment:
		g.ApplyTargetTombstone(name)
	case kind == record.ConsumerGroupRegularExpression:
		g.Memory().Add(-memory.Names(g.matches[name]))
		delete(g.matches, name)
	case kind == record.ConsumerGroupCurrentAssignment && m != nil:
		g.setAssignment(m, currentAssignment{Epoch: modern.LeaveEpoch, PreviousEpoch: modern.LeaveEpoch})
	case kind == record.ConsumerGroupMemberMetadata && m != nil:
		g.setAssignment(m, currentAssignment{})
		g.setMetadata(m, MemberMetadata{})
		g.ApplyLeave(m)
	}
}

func (g *Group) memberOrNew(id string) *member {
	if g.Members[id] == nil {
		g.ApplyJoin(id, &member{currentAssignment: currentAssignment{PreviousEpoch: -1}})
	}
	return g.Members[id]
}

func (g *Group) setMetadata(m *member, next MemberMetadata) {
	g.ApplyInstanceID(m, m.InstanceID, next.InstanceID)
	g.subscriptions.count(&m.MemberMetadata, -1)
	g.Memory().Add(next.weight() - m.weight())
	m.MemberMetadata = next
	g.subscriptions.count(&m.MemberMetadata, +1)
}

// setAssignment releases only what is still the member's: in a log that is being
// compacted, a successor's record can come first.
func (g *Group) setAssignment(m *member, next currentAssignment) {
	for _, held := range []assignmentEpochs{m.Assigned, m.Revoking} {
		for p := range held {
			if g.owners[p] == m {
				delete(g.owners, p)
			}
		}
	}
	g.Memory().Add(weighAssignment(&next) - weighAssignment(&m.currentAssignment))
	m.currentAssignment = next
	for _, held := range []assignmentEpochs{m.Assigned, m.Revoking} {
		for p := range held {
			g.owners[p] = m
		}
	}
}
