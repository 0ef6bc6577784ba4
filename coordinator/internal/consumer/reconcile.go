package consumer

import (
	"maps"
	"slices"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/protocol"
)

// claim is what a member says that it owns. Nil means that it did not say,
// which means that nothing has changed.
type claim []assign.Partition

func (c claim) includesAnyOf(held holdings) bool {
	return len(held) > 0 && (c == nil || slices.ContainsFunc(c, held.has))
}

func (c claim) isWithin(held holdings) bool {
	return c != nil && !slices.ContainsFunc(c, func(p assign.Partition) bool { return !held.has(p) })
}

// reconcile moves a member one step towards its target.
func (g *Group) reconcile(m *member, owned claim, resubscribed bool) error {
	if revoked, err := g.revokeIfForced(m, owned); revoked || err != nil {
		return err
	}
	// A member that is still revoking is not shown a newer target: it could not
	// tell which of the two its next claim answers.
	held := m.state == unrevoked && owned.includesAnyOf(m.revoking) || m.state == stable && m.epoch == g.targetEpoch
	if held && !resubscribed {
		return nil
	}
	subscribed := map[protocol.UUID]bool{}
	for _, topic := range g.subscribedTopics(m, g.broker.Metadata()) {
		subscribed[topic.ID] = true
	}
	var next progress
	if held {
		next = m.narrowedTo(subscribed, owned)
	} else {
		next = g.advance(m, subscribed, owned)
	}
	if next.equal(&m.progress) {
		return nil
	}

	g.add(record.ConsumerGroupCurrentAssignment, next.encode(), m.id)
	if err := g.flush(); err != nil {
		return err
	}
	if m.state == unrevoked {
		m.startDeadline()
	} else {
		m.deadline.Stop()
	}
	return nil
}

// advance has a member give up what is not in its target, or, once it has,
// take the target epoch and those of its partitions that nobody else holds.
func (g *Group) advance(m *member, subscribed map[protocol.UUID]bool, owned claim) progress {
	target := g.targets[m.id]
	kept, lost := m.assigned.split(func(p assign.Partition) bool { return subscribed[p.Topic] && target.Has(p) })
	if owned.includesAnyOf(lost) {
		return progress{epoch: m.epoch, previousEpoch: m.epoch, state: unrevoked, assigned: kept, revoking: lost}
	}

	next := progress{epoch: g.targetEpoch, previousEpoch: m.epoch, state: stable, assigned: kept}
	for _, p := range target {
		switch owner := g.owners[p]; {
		case !subscribed[p.Topic] || kept.has(p):
		case owner == nil || owner == m:
			kept[p] = g.targetEpoch
		default:
			next.state = unreleased
		}
	}
	return next
}

// narrowedTo takes from a member the topics that it has just given up, without
// waiting for the assignor.
func (p progress) narrowedTo(subscribed map[protocol.UUID]bool, owned claim) progress {
	kept, lost := p.assigned.split(func(p assign.Partition) bool { return subscribed[p.Topic] })
	if len(lost) == 0 {
		return p
	}
	p.previousEpoch, p.assigned = p.epoch, kept
	if maps.Copy(lost, p.revoking); owned.includesAnyOf(lost) {
		p.state, p.revoking = unrevoked, lost
	}
	return p
}

func (h holdings) split(keep func(assign.Partition) bool) (kept, lost holdings) {
	kept, lost = holdings{}, holdings{}
	for p, epoch := range h {
		if keep(p) {
			kept[p] = epoch
		} else {
			lost[p] = epoch
		}
	}
	return kept, lost
}

// isBlocked reports whether another member holds any of a member's target.
func (g *Group) isBlocked(m *member) bool {
	return slices.ContainsFunc(g.targets[m.id], func(p assign.Partition) bool { return g.owners[p] != nil && g.owners[p] != m })
}
