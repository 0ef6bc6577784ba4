package consumer

import (
	"maps"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
)

// ForceRebalance begins a new epoch in which every member gives up what it
// holds before it gets its target. The assignors are sticky, so an epoch alone
// would change nothing that an application can see.
func (g *Group) ForceRebalance() error {
	event := rebalance.Event{Generation: g.epoch, Cause: rebalance.Forced}
	g.add(record.ConsumerGroupMetadata, encodeEpoch(g.epoch+1, g.fingerprint))
	if err := g.flush(); err != nil {
		return err
	}
	for _, m := range g.members {
		m.mustRevoke = true
	}
	g.history.Add(g.shard.Logger(), g.id, event)
	return nil
}

// revokeIfForced takes everything from a member that owes a forced rebalance
// its partitions, once it has finished giving up any others.
func (g *Group) revokeIfForced(m *member, owned claim) (revoked bool, err error) {
	if !m.mustRevoke || m.state == unrevoked {
		return false, nil
	}
	if m.mustRevoke = false; !owned.includesAnyOf(m.assigned) {
		return false, nil
	}
	next := progress{epoch: m.epoch, previousEpoch: m.epoch, state: unrevoked, assigned: holdings{}, revoking: maps.Clone(m.assigned)}
	g.add(record.ConsumerGroupCurrentAssignment, next.encode(), m.id)
	if err := g.flush(); err != nil {
		return false, err
	}
	m.startDeadline()
	return true, nil
}
