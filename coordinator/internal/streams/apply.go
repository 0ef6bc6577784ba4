package streams

import (
	"fmt"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams/topology"
)

// AddTombstones adds the records that delete the group to the shard's batch.
func (g *Group) AddTombstones() {
	for id := range g.Members {
		g.AddMemberTombstones(id)
	}
	g.AddGroupTombstones(record.StreamsGroupTopology)
}

// Apply takes in one of the group's records; memberID is the rest of its key. The
// tombstone of the group itself is the caller's to act on.
func (g *Group) Apply(kind record.Type, memberID string, value []byte) error {
	if value == nil {
		g.applyTombstone(kind, memberID)
		return nil
	}
	r := record.NewReader(value)
	switch kind {
	case record.StreamsGroupMetadata:
		epoch, hash, basis := DecodeEpoch(r)
		g.ApplyEpoch(epoch, hash)
		g.basis = basis
	case record.StreamsGroupTopology:
		g.setTopology(topology.Decode(r))
	case record.StreamsGroupTargetMetadata:
		g.ApplyTargetEpoch(modern.DecodeTargetEpoch(r))
	case record.StreamsGroupTargetAssignment:
		g.ApplyTarget(memberID, DecodeTarget(r))
	case record.StreamsGroupMemberMetadata:
		m := g.memberOrNew(memberID)
		g.setMember(m, DecodeMemberMetadata(r), m.currentAssignment)
	case record.StreamsGroupCurrentAssignment:
		m := g.memberOrNew(memberID)
		g.setMember(m, m.MemberMetadata, DecodeCurrentAssignment(r))
	}
	if err := r.Complete(); err != nil {
		return fmt.Errorf("decoding a record of type %d of streams group %q: %w", kind, g.ID, err)
	}
	return nil
}

func (g *Group) applyTombstone(kind record.Type, memberID string) {
	switch m := g.Members[memberID]; {
	case kind == record.StreamsGroupTopology:
		g.setTopology(nil)
	case kind == record.StreamsGroupTargetAssignment:
		g.ApplyTargetTombstone(memberID)
	case m == nil:
	case kind == record.StreamsGroupCurrentAssignment:
		g.setMember(m, m.MemberMetadata, currentAssignment{Epoch: modern.LeaveEpoch, PreviousEpoch: modern.LeaveEpoch})
	case kind == record.StreamsGroupMemberMetadata:
		g.setMember(m, MemberMetadata{}, currentAssignment{})
		g.setProgress(m, progress{})
		if g.ApplyLeave(m); g.IsEmpty() {
			g.shutdownBy = ""
		}
	}
}

func (g *Group) memberOrNew(id string) *member {
	if g.Members[id] == nil {
		g.ApplyJoin(id, &member{})
	}
	return g.Members[id]
}

func (g *Group) setMember(m *member, metadata MemberMetadata, assignment currentAssignment) {
	g.ApplyInstanceID(m, m.InstanceID, metadata.InstanceID)
	g.Memory().Add(metadata.weight() + weighAssignment(&assignment) - m.weight() - weighAssignment(&m.currentAssignment))
	g.holders.count(m, -1)
	m.MemberMetadata, m.currentAssignment = metadata, assignment
	g.holders.count(m, +1)
}

func (g *Group) setProgress(m *member, next progress) {
	g.Memory().Add(next.weight() - m.progress.weight())
	m.progress = next
}
