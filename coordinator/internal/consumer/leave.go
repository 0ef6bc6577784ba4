package consumer

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/rebalance"
)

// departure returns the event of a member's leaving.
func (m *member) departure(cause rebalance.Cause, reason string) rebalance.Event {
	return rebalance.Event{Cause: cause, MemberID: m.ID, ClientID: m.ClientID, Reason: reason}
}

// Evict implements modern.Protocol.
func (g *Group) Evict(m *member, cause rebalance.Cause) error {
	return g.remove(m.departure(cause, ""))
}

func (g *Group) leave(request *kmsg.ConsumerGroupHeartbeatRequest) error {
	m, err := g.Find(request.MemberID, request.InstanceID)
	if err != nil {
		return err
	}
	if request.MemberEpoch == modern.LeaveEpoch {
		return g.remove(m.departure(rebalance.Leave, ""))
	}

	// Its partitions wait for it until its session ends. Whoever returns starts
	// from epoch 0, and must be able to commit for them.
	g.addAssignment(m.ID, currentAssignment{Epoch: modern.StaticLeaveEpoch, PreviousEpoch: m.PreviousEpoch, State: m.State, Assigned: modern.AssignedIn(modern.JoinEpoch, partitionsOf(m.Assigned))})
	if err := g.Flush(); err != nil {
		return err
	}
	m.RebalanceTimer.Stop()
	return nil
}

// remove takes members out of the group, which frees their partitions at once.
// If only classic members stay, the group may become a classic one.
func (g *Group) remove(departures ...rebalance.Event) error {
	if len(departures) == 0 {
		return nil
	}
	staying := maps.Clone(g.Members)
	for _, departure := range departures {
		delete(staying, departure.MemberID)
	}
	if g.mayDowngradeTo(staying) {
		return g.downgradeAfter(departures, staying)
	}

	wanted := g.subscriptions.clone()
	for id, m := range g.Members {
		if staying[id] == nil {
			wanted.count(&m.MemberMetadata, -1)
			g.AddMemberTombstones(id)
		}
	}
	g.AddNextEpochOf(len(staying), g.pruneAndHash(wanted, g.matches, g.Broker.Metadata()))
	return g.Flush(departures...)
}

func (g *Group) downgradeAfter(departures []rebalance.Event, staying map[string]*member) error {
	successor, err := g.downgrade(g.classicSnapshot(staying))
	if err != nil {
		return err
	}
	successor.Rebalance()
	for _, event := range departures {
		event.Generation = g.Epoch()
		successor.History().Add(g.Shard.Logger(), g.ID, event)
	}
	return nil
}
