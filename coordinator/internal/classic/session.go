package classic

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/rebalance"
)

// Heartbeat serves Heartbeat. While the group awaits its leader's assignment
// a heartbeat succeeds: the member has nothing more to do.
func (g *Group) Heartbeat(request *kmsg.HeartbeatRequest) error {
	m, err := g.findCurrent(request.MemberID, request.InstanceID, request.Generation)
	if err != nil {
		return err
	}
	m.keepAlive()
	if g.state == preparingRebalance {
		return kerr.RebalanceInProgress
	}
	return nil
}

// ClientIDOf returns the client id of a member.
func (g *Group) ClientIDOf(memberID string) (clientID string, ok bool) {
	if m := g.members[memberID]; m != nil {
		return m.ClientID, true
	}
	return "", false
}

// Leave serves LeaveGroup, and returns the outcome for each of those leaving.
func (g *Group) Leave(leaving []kmsg.LeaveGroupRequestMember) ([]error, error) {
	outcomes := make([]error, len(leaving))
	removed := false
	for i, leaver := range leaving {
		if g.withdraw(leaver.MemberID) {
			continue
		}
		// An administrator removes a static member by its instance id alone.
		if leaver.MemberID == "" && leaver.InstanceID != nil && g.static[*leaver.InstanceID] != nil {
			leaver.MemberID = g.static[*leaver.InstanceID].ID
		}
		m, err := g.find(leaver.MemberID, leaver.InstanceID)
		if outcomes[i] = err; err == nil {
			g.note(m, CauseOfLeaving(leaver.Reason), leaver.Reason)
			g.remove(m)
			removed = true
		}
	}
	if removed {
		g.Rebalance()
	} else {
		g.completeIfAllJoined()
	}
	return outcomes, nil
}

// CauseOfLeaving tells a consumer that gave up because its application stopped
// polling from one that was closed. Only the client's own words show which.
func CauseOfLeaving(reason *string) rebalance.Cause {
	if reason != nil && (strings.Contains(*reason, "poll timeout") || strings.Contains(*reason, "max.poll.interval")) {
		return rebalance.PollInterval
	}
	return rebalance.Leave
}
