package consumer

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/rebalance"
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
	return shard.Resolved(g.Shard, response)
}

func (g *Group) join(client view.Client, request *kmsg.JoinGroupRequest) (*kmsg.JoinGroupResponse, error) {
	if policy(g.Broker) == "disabled" {
		return nil, kerr.InconsistentGroupProtocol
	}
	id, protocols := cmp.Or(request.MemberID, protocol.NewUUID().String()), classic.CopyProtocols(request.Protocols)
	if err := g.CheckRoom(id, request.InstanceID); err != nil {
		return nil, err
	}
	if request.ProtocolType != classic.ConsumerProtocol || !g.sharesProtocol(protocols) {
		return nil, kerr.InconsistentGroupProtocol
	}
	var predecessor *member
	switch {
	case request.MemberID == "" && request.InstanceID != nil:
		predecessor = g.StaticMember(request.InstanceID)
	case request.MemberID == "" && request.Version >= classic.VersionRequiringMemberID:
		return classic.JoinError(id, kerr.MemberIDRequired), nil
	case request.InstanceID != nil:
		if _, err := g.Find(id, request.InstanceID); err != nil {
			return nil, err
		}
	}

	next, owned, err := translateMember(&classic.Member{
		InstanceID: request.InstanceID, ClientID: client.ID, ClientHost: client.Host,
		SessionTimeoutMs: request.SessionTimeoutMillis, RebalanceTimeoutMs: request.RebalanceTimeoutMillis, Protocols: protocols,
	}, protocols[0].Metadata, g.Broker.Metadata())
	if err != nil {
		return nil, err
	}
	replacesModern := predecessor != nil && predecessor.classic == nil
	m, err := g.step(client, id, next, predecessor, owned, g.Settings())
	if err != nil {
		return nil, err
	}
	m.startRebalanceTimer()

	response := kmsg.NewPtrJoinGroupResponse()
	response.MemberID, response.Generation = id, m.Epoch
	response.ProtocolType, response.Protocol = new(classic.ConsumerProtocol), &protocols[0].Name
	if replacesModern && g.mayDowngradeTo(g.Members) {
		settled := g.Epoch() == g.TargetEpoch() && g.isReconciled()
		successor, err := g.downgrade(g.classicSnapshot(g.Members))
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
	for _, m := range g.Members {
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
	if m.Epoch < g.TargetEpoch() && m.State != modern.Unrevoked {
		return nil, m.askToRejoin()
	}
	m.RebalanceTimer.Stop()
	g.KeepAlive(m, g.Settings())

	response := kmsg.NewPtrSyncGroupResponse()
	response.ProtocolType, response.Protocol = request.ProtocolType, request.Protocol
	response.MemberAssignment = encodeClassicAssignment(partitionsOf(m.Assigned), chosen.Metadata, g.Broker.Metadata())
	return shard.Resolved(g.Shard, response), nil
}

// Heartbeat serves Heartbeat.
func (g *Group) Heartbeat(request *kmsg.HeartbeatRequest) error {
	m, err := g.findClassic(request.MemberID, request.InstanceID, request.Generation)
	if err != nil {
		return err
	}
	g.KeepAlive(m, g.Settings())
	// If no modern member is left, nobody else would run the assignor.
	if err := g.UpdateTarget(g.Settings()); err != nil {
		return err
	}
	if m.Epoch < g.TargetEpoch() || m.State == modern.Unrevoked || m.State == modern.Unreleased && !g.isBlocked(m) {
		return m.askToRejoin()
	}
	return nil
}

func (m *member) askToRejoin() error {
	if !m.RebalanceTimer.Armed() {
		m.startRebalanceTimer()
	}
	return kerr.RebalanceInProgress
}

func (g *Group) findClassic(memberID string, instanceID *string, generation int32) (*member, error) {
	m, err := g.Find(memberID, instanceID)
	switch {
	case err != nil:
		return nil, err
	case m.classic == nil:
		return nil, kerr.UnknownMemberID
	case m.Epoch != generation:
		return nil, kerr.IllegalGeneration
	}
	return m, nil
}

// ClientIDOf returns the client id of a member.
func (g *Group) ClientIDOf(memberID string) (clientID string, ok bool) {
	if m := g.Members[memberID]; m != nil {
		return m.ClientID, true
	}
	return "", false
}

// Leave serves LeaveGroup, with which an administrator can remove modern members too.
func (g *Group) Leave(leaving []kmsg.LeaveGroupRequestMember) ([]error, error) {
	outcomes := make([]error, len(leaving))
	var departures []rebalance.Event
	for i, leaver := range leaving {
		if holder := g.StaticMember(leaver.InstanceID); holder != nil && leaver.MemberID == "" {
			leaver.MemberID = holder.ID
		}
		m, err := g.Find(leaver.MemberID, leaver.InstanceID)
		if outcomes[i] = err; err == nil {
			departures = append(departures, m.departure(classic.CauseOfLeaving(leaver.Reason), *cmp.Or(leaver.Reason, new(""))))
		}
	}
	return outcomes, g.remove(departures...)
}
