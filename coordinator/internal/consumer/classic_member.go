package consumer

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// A classic member of a consumer group is never the leader, and its generation
// is its member epoch. Its JoinGroup stands for a heartbeat, its SyncGroup
// fetches the answer, and its Heartbeat tells it when to send the next pair.

// Join serves JoinGroup.
func (g *Group) Join(client view.Client, request *kmsg.JoinGroupRequest) *classic.JoinReply {
	response, err := g.join(client, request)
	if err != nil {
		response = classic.JoinError("", err)
	}
	return shard.Resolved(g.shard, response)
}

func (g *Group) join(client view.Client, request *kmsg.JoinGroupRequest) (*kmsg.JoinGroupResponse, error) {
	if policy(g.broker) == "disabled" {
		return nil, kerr.InconsistentGroupProtocol
	}
	id, protocols := cmp.Or(request.MemberID, protocol.NewUUID().String()), classic.CopyProtocols(request.Protocols)
	if err := g.checkRoom(id, request.InstanceID); err != nil {
		return nil, err
	}
	if request.ProtocolType != classic.ConsumerProtocol || !g.sharesProtocol(protocols) {
		return nil, kerr.InconsistentGroupProtocol
	}
	var predecessor *member
	switch {
	case request.MemberID == "" && request.InstanceID != nil:
		predecessor = g.holder(request.InstanceID)
	case request.MemberID == "" && request.Version >= classic.VersionRequiringMemberID:
		return classic.JoinError(id, kerr.MemberIDRequired), nil
	case request.InstanceID != nil:
		if _, err := g.find(id, request.InstanceID); err != nil {
			return nil, err
		}
	}

	next, owned, err := translateMember(&classic.Member{
		InstanceID: request.InstanceID, ClientID: client.ID, ClientHost: client.Host,
		SessionTimeoutMs: request.SessionTimeoutMillis, RebalanceTimeoutMs: request.RebalanceTimeoutMillis, Protocols: protocols,
	}, protocols[0].Metadata, g.broker.Metadata())
	if err != nil {
		return nil, err
	}
	replacesModern := predecessor != nil && predecessor.classic == nil
	m, err := g.step(client, id, next, predecessor, owned, g.broker.GroupSettings(g.id))
	if err != nil {
		return nil, err
	}
	m.startDeadline()

	response := kmsg.NewPtrJoinGroupResponse()
	response.MemberID, response.Generation = id, m.epoch
	response.ProtocolType, response.Protocol = new(classic.ConsumerProtocol), &protocols[0].Name
	if replacesModern && g.mayDowngradeTo(g.members) {
		settled := g.epoch == g.targetEpoch && g.isReconciled()
		successor, err := g.downgrade(g.classicSnapshot(g.members))
		if err != nil {
			return nil, err
		}
		if !settled {
			successor.Rebalance()
		}
	}
	return response, nil
}

// sharesProtocol keeps the classic members able to form a classic group again.
func (g *Group) sharesProtocol(offered []classic.Protocol) bool {
	supporters, members := map[string]int{}, 0
	for _, m := range g.members {
		if m.classic != nil {
			members++
			for _, p := range m.classic.protocols {
				supporters[p.Name]++
			}
		}
	}
	return slices.ContainsFunc(offered, func(p classic.Protocol) bool { return supporters[p.Name] == members })
}

// Sync serves SyncGroup.
func (g *Group) Sync(request *kmsg.SyncGroupRequest) (*classic.SyncReply, error) {
	m, err := g.findClassic(request.MemberID, request.InstanceID, request.Generation)
	if err != nil {
		return nil, err
	}
	chosen := m.classic.protocols[0]
	if request.ProtocolType != nil && *request.ProtocolType != classic.ConsumerProtocol || request.Protocol != nil && *request.Protocol != chosen.Name {
		return nil, kerr.InconsistentGroupProtocol
	}
	// One that is revoking must hear what, however far the target has moved on.
	if m.epoch < g.targetEpoch && m.state != unrevoked {
		return nil, m.askToRejoin()
	}
	m.deadline.Stop()
	m.keepAlive(0)

	response := kmsg.NewPtrSyncGroupResponse()
	response.ProtocolType, response.Protocol = request.ProtocolType, request.Protocol
	response.MemberAssignment = encodeClassicAssignment(m.assigned.set(), chosen.Metadata, g.broker.Metadata())
	return shard.Resolved(g.shard, response), nil
}

// Heartbeat serves Heartbeat.
func (g *Group) Heartbeat(request *kmsg.HeartbeatRequest) error {
	m, err := g.findClassic(request.MemberID, request.InstanceID, request.Generation)
	if err != nil {
		return err
	}
	m.keepAlive(0)
	// If no modern member is left, nobody else would run the assignor.
	if g.epoch > g.targetEpoch {
		if err := g.retarget(g.broker.GroupSettings(g.id)); err != nil {
			return err
		}
	}
	if m.epoch < g.targetEpoch || m.state == unrevoked || m.state == unreleased && !g.isBlocked(m) {
		return m.askToRejoin()
	}
	return nil
}

func (m *member) askToRejoin() error {
	if !m.deadline.Armed() {
		m.startDeadline()
	}
	return kerr.RebalanceInProgress
}

func (g *Group) findClassic(memberID string, instanceID *string, generation int32) (*member, error) {
	m, err := g.find(memberID, instanceID)
	switch {
	case err != nil:
		return nil, err
	case m.classic == nil:
		return nil, kerr.UnknownMemberID
	case m.epoch != generation:
		return nil, kerr.IllegalGeneration
	}
	return m, nil
}

// Leave serves LeaveGroup, with which an administrator can remove modern members too.
func (g *Group) Leave(leaving []kmsg.LeaveGroupRequestMember) ([]error, error) {
	outcomes := make([]error, len(leaving))
	var departures []departure
	for i, leaver := range leaving {
		if holder := g.holder(leaver.InstanceID); holder != nil && leaver.MemberID == "" {
			leaver.MemberID = holder.id
		}
		m, err := g.find(leaver.MemberID, leaver.InstanceID)
		if outcomes[i] = err; err == nil {
			departures = append(departures, departure{m, classic.CauseOfLeaving(leaver.Reason), *cmp.Or(leaver.Reason, new(""))})
		}
	}
	return outcomes, g.remove(departures)
}
