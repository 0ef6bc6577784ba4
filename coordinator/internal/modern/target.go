package modern

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/view"
)

// TargetEpoch returns the group epoch for which the assignor last ran.
func (g *Group[M, U]) TargetEpoch() int32 { return g.targetEpoch }

// Target returns a member's target assignment, which the caller must not change.
func (g *Group[M, U]) Target(memberID string) []U { return g.targets[memberID] }

// IsAssigning reports whether the target is older than the group's epoch.
func (g *Group[M, U]) IsAssigning() bool { return g.targetEpoch < g.epoch }

// UpdateTarget runs the assignor if the group has changed and the assignor's turn has come.
func (g *Group[M, U]) UpdateTarget(settings view.GroupSettings) error {
	if !g.IsAssigning() {
		return nil
	}
	now := time.Now()
	if g.untilAssignment(now, settings) > 0 {
		return nil
	}
	members := g.SortedMembers()
	for i, target := range g.protocol.Assign(members) {
		id := members[i].base().ID
		if before, ok := g.targets[id]; !ok || !slices.Equal(before, target) {
			g.AddTarget(id, target)
		}
	}
	g.AddTargetEpoch(g.epoch, now.UnixMilli())
	return g.Flush()
}

// AddTarget adds the record of a member's target assignment.
func (g *Group[M, U]) AddTarget(memberID string, target []U) {
	g.Add(g.kind.TargetAssignment, g.protocol.EncodeTarget(target), memberID)
}

// ApplyTarget takes in a member's target assignment.
func (g *Group[M, U]) ApplyTarget(memberID string, target []U) {
	g.memory.Add(WeighTarget(target) - WeighTarget(g.targets[memberID]))
	g.targets[memberID] = target
}

// ApplyTargetTombstone forgets a member's target assignment.
func (g *Group[M, U]) ApplyTargetTombstone(memberID string) {
	g.memory.Add(-WeighTarget(g.targets[memberID]))
	delete(g.targets, memberID)
}

// WeighTarget returns what a target assignment counts for in the group's memory.
func WeighTarget[U any](target []U) int { return memory.ListedPartition * len(target) }

// AddTargetEpoch adds the target's metadata record. assignedAtMs is zero if no assignor ran.
func (g *Group[M, U]) AddTargetEpoch(epoch int32, assignedAtMs int64) {
	g.Add(g.kind.TargetMetadata, record.AppendTags(kbin.AppendInt32(record.NewValue(), epoch), record.OptionalInt64(assignedAtMs)))
}

// DecodeTargetEpoch reads the target's metadata record, which is the same for every type of group.
func DecodeTargetEpoch(r *record.Reader) (epoch int32, assignedAtMs int64) {
	epoch = r.Int32()
	r.Tags(func(r *record.Reader) { assignedAtMs = r.Int64() })
	return epoch, assignedAtMs
}

// ApplyTargetEpoch takes in the target's metadata record.
func (g *Group[M, U]) ApplyTargetEpoch(epoch int32, assignedAtMs int64) {
	g.targetEpoch, g.assignedAtMs = epoch, assignedAtMs
}
