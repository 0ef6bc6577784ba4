package consumer

import (
	"slices"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/protocol"
)

// reconcile moves a member one step towards its target.
func (g *Group) reconcile(m *member, owned ownedPartitions, resubscribed bool) error {
	if revoked, err := g.revokeIfForced(m, owned); revoked || err != nil {
		return err
	}
	if !m.CanAdvance(g.TargetEpoch(), owned) && !resubscribed {
		return nil
	}
	subscribed := map[protocol.UUID]bool{}
	for _, topic := range g.subscribedTopics(m, g.Broker.Metadata()) {
		subscribed[topic.ID] = true
	}
	next := m.Next(modern.Goal[assign.Partition]{
		TargetEpoch: g.TargetEpoch(), Target: g.Target(m.ID),
		IsSubscribed: func(p assign.Partition) bool { return subscribed[p.Topic] },
		IsFree:       func(p assign.Partition) bool { return g.isFreeFor(m, p) },
	}, owned)
	if next.Equal(&m.currentAssignment) {
		return nil
	}
	return g.writeAssignment(m, next)
}

// writeAssignment stores a member's next assignment, and times any revocation in it.
func (g *Group) writeAssignment(m *member, next currentAssignment) error {
	g.addAssignment(m.ID, next)
	if err := g.Flush(); err != nil {
		return err
	}
	if m.State == modern.Unrevoked {
		m.startRebalanceTimer()
	} else {
		m.RebalanceTimer.Stop()
	}
	return nil
}

func (g *Group) isFreeFor(m *member, p assign.Partition) bool {
	owner := g.owners[p]
	return owner == nil || owner == m
}

// isBlocked reports whether another member holds any of a member's target.
func (g *Group) isBlocked(m *member) bool {
	return slices.ContainsFunc(g.Target(m.ID), func(p assign.Partition) bool { return !g.isFreeFor(m, p) })
}
