package classic

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/protocol"
)

// SyncReply is the answer to a SyncGroup, once the leader's assignment is in the log.
type SyncReply = shard.Reply[*kmsg.SyncGroupResponse]

// SyncError returns the response that refuses a sync.
func SyncError(err error) *kmsg.SyncGroupResponse {
	response := kmsg.NewPtrSyncGroupResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}

// Sync serves SyncGroup.
func (g *Group) Sync(request *kmsg.SyncGroupRequest) (*SyncReply, error) {
	m, err := g.findCurrent(request.MemberID, request.InstanceID, request.Generation)
	switch {
	case err != nil:
		return nil, err
	case contradicts(request.ProtocolType, g.protocolType), contradicts(request.Protocol, g.protocol):
		return nil, kerr.InconsistentGroupProtocol
	case g.state == preparingRebalance:
		return nil, kerr.RebalanceInProgress
	}

	if g.markSynced(m); g.unsynced == 0 {
		g.phase.Stop()
	}
	if g.state == stable {
		return shard.Resolved(g.shard, g.synced(m)), nil
	}
	// An earlier sync, on a connection that the client has given up on.
	m.answerSync(SyncError(kerr.RebalanceInProgress))
	reply := shard.NewReply[*kmsg.SyncGroupResponse](g.shard)
	m.sync = reply
	if m.ID == g.leader {
		g.assign(request.GroupAssignment)
	}
	return reply, nil
}

func contradicts(claimed *string, actual string) bool {
	return claimed != nil && actual != "" && *claimed != actual
}

// assign stores the leader's assignment. The replies wait for it to commit.
func (g *Group) assign(assignments []kmsg.SyncGroupRequestGroupAssignment) {
	err := g.replaceAssignments(assignments)
	if err == nil {
		err = g.store()
	}
	if err != nil {
		g.shard.Logger().Warn().Err(err).Str("group", g.id).Msg("cannot record a group's assignment")
		g.abandonSync(err)
		g.Rebalance()
		return
	}
	g.enter(stable)
	for _, m := range g.members {
		m.answerSync(g.synced(m))
	}
}

func (g *Group) replaceAssignments(assignments []kmsg.SyncGroupRequestGroupAssignment) error {
	next := make(map[string][]byte, len(g.members))
	for _, assignment := range assignments {
		next[assignment.MemberID] = assignment.MemberAssignment
	}
	growth := 0
	for id, m := range g.members {
		growth += len(next[id]) - len(m.Assignment)
	}
	if err := g.memory.Check(growth, g.broker); err != nil {
		return err
	}
	for id, m := range g.members {
		g.setAssignment(m, bytes.Clone(next[id]))
	}
	return nil
}

func (g *Group) abandonSync(err error) {
	for _, m := range g.members {
		g.setAssignment(m, nil)
		m.answerSync(SyncError(err))
	}
}

func (g *Group) synced(m *member) *kmsg.SyncGroupResponse {
	response := kmsg.NewPtrSyncGroupResponse()
	response.ProtocolType, response.Protocol, response.MemberAssignment = new(g.protocolType), new(g.protocol), m.Assignment
	return response
}
