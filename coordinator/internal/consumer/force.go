package consumer

import (
	"maps"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/rebalance"
)

// ForceRebalance begins a new epoch in which every member gives up what it
// holds before it gets its target. The assignors are sticky, so an epoch alone
// would change nothing that an application can see.
func (g *Group) ForceRebalance() error {
	g.AddNextEpoch(g.MetadataHash())
	if err := g.Flush(rebalance.Event{Cause: rebalance.Forced}); err != nil {
		return err
	}
	for _, m := range g.Members {
		m.mustRevoke = true
	}
	return nil
}

// revokeIfForced takes everything from a member that owes a forced rebalance
// its partitions, once it has finished giving up any others.
func (g *Group) revokeIfForced(m *member, owned ownedPartitions) (revoked bool, err error) {
	if !m.mustRevoke || m.State == modern.Unrevoked {
		return false, nil
	}
	if m.mustRevoke = false; !owned.IncludesAnyOf(m.Assigned) {
		return false, nil
	}
	next := currentAssignment{Epoch: m.Epoch, PreviousEpoch: m.Epoch, State: modern.Unrevoked, Assigned: assignmentEpochs{}, Revoking: maps.Clone(m.Assigned)}
	return true, g.writeAssignment(m, next)
}
