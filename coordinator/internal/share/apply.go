package share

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
	g.AddGroupTombstones(record.ShareGroupStatePartitions)
}

// Apply takes in one of the group's records. The tombstone of the group itself
// is the caller's to act on.
func (g *Group) Apply(kind record.Type, memberID string, value []byte) error {
	g.MarkUnchecked()
	if value == nil {
		g.applyTombstone(kind, memberID)
		return nil
	}
	r := record.NewReader(value)
	switch kind {
	case record.ShareGroupMetadata:
		g.ApplyEpoch(DecodeEpoch(r))
	case record.ShareGroupTargetMetadata:
		g.ApplyTargetEpoch(modern.DecodeTargetEpoch(r))
	case record.ShareGroupTargetAssignment:
		g.ApplyTarget(memberID, assign.DecodeTarget(r))
	case record.ShareGroupStatePartitions:
		g.states, _ = DecodeStatePartitions(r)
	case record.ShareGroupMemberMetadata:
		g.setMetadata(g.memberOrNew(memberID), DecodeMemberMetadata(r))
	case record.ShareGroupCurrentAssignment:
		g.setAssignment(g.memberOrNew(memberID), DecodeCurrentAssignment(r))
	}
	if err := r.Complete(); err != nil {
		return fmt.Errorf("decoding a record of type %d of group %q: %w", kind, g.ID, err)
	}
	return nil
}

func (g *Group) applyTombstone(kind record.Type, memberID string) {
	switch m := g.Members[memberID]; {
	case kind == record.ShareGroupStatePartitions:
		g.states = StatePartitions{}
	case kind == record.ShareGroupTargetAssignment:
		g.ApplyTargetTombstone(memberID)
	case kind == record.ShareGroupCurrentAssignment && m != nil:
		g.setAssignment(m, CurrentAssignment{})
	case kind == record.ShareGroupMemberMetadata && m != nil:
		g.setAssignment(m, CurrentAssignment{})
		g.setMetadata(m, MemberMetadata{})
		g.ApplyLeave(m)
	}
}

func (g *Group) memberOrNew(id string) *member {
	if g.Members[id] == nil {
		g.ApplyJoin(id, &member{})
	}
	return g.Members[id]
}

func (g *Group) setMetadata(m *member, next MemberMetadata) {
	g.Topics.Add(-1, m.Topics...)
	g.Topics.Add(+1, next.Topics...)
	g.Memory().Add(next.weight() - m.weight())
	m.MemberMetadata = next
}

func (g *Group) setAssignment(m *member, next CurrentAssignment) {
	g.Memory().Add(memory.ListedPartition * (len(next.Assigned) - len(m.Assigned)))
	m.CurrentAssignment = next
}
