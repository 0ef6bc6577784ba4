package streams

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/rebalance"
)

func (g *Group) leave(request *kmsg.StreamsGroupHeartbeatRequest) error {
	// Even a member that has been evicted is heard: its application has failed all the same.
	g.noteShutdown(request)
	m, err := g.Find(request.MemberID, request.InstanceID)
	if err != nil {
		return err
	}
	if request.MemberEpoch == modern.LeaveEpoch {
		return g.Evict(m, rebalance.Leave)
	}

	// Its tasks wait until its session ends, and its successor may commit for them from its first epoch.
	away := currentAssignment{Epoch: modern.StaticLeaveEpoch, PreviousEpoch: m.PreviousEpoch, State: m.State}
	away.Assigned = modern.AssignedIn(modern.JoinEpoch, TasksOf(m.Assigned))
	g.addAssignment(m.ID, away)
	if err = g.Flush(); err == nil {
		m.RebalanceTimer.Stop()
	}
	return err
}

// Evict implements modern.Protocol. The member's tasks are free at once.
func (g *Group) Evict(m *member, cause rebalance.Cause) error {
	event, hadEndpoint := rebalance.Event{Cause: cause, MemberID: m.ID, ClientID: m.ClientID}, m.Endpoint != nil
	g.AddMemberTombstones(m.ID)
	g.AddNextEpochOf(len(g.Members)-1, g.MetadataHash())
	if err := g.Flush(event); err != nil {
		return err
	}
	if hadEndpoint && !g.IsEmpty() {
		g.endpointEpoch++ // or queries for its standbys would still be sent there
	}
	return nil
}
