package classic

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

const (
	// VersionRequiringMemberID is the first JoinGroup whose sender can be told
	// to come back with an id, so that a lost reply leaves no ghost behind.
	VersionRequiringMemberID  = 4
	versionSkippingAssignment = 9

	// freshMemberPatience bounds a new member's first join, since nothing shows
	// that its client is still there.
	freshMemberPatience = 5 * time.Minute
	maxInvited          = 10_000
	maxIDPrefixBytes    = 1024
)

// JoinReply is the answer to a JoinGroup, once the rebalance has got that far.
type JoinReply = shard.Reply[*kmsg.JoinGroupResponse]

// JoinError returns the response that refuses a join.
func JoinError(memberID string, err error) *kmsg.JoinGroupResponse {
	response := kmsg.NewPtrJoinGroupResponse()
	response.MemberID, response.ErrorCode = memberID, protocol.ErrorCode(err)
	return response
}

// Join serves JoinGroup.
func (g *Group) Join(client view.Client, request *kmsg.JoinGroupRequest) *JoinReply {
	refuse := func(memberID string, err error) *JoinReply { return shard.Resolved(g.shard, JoinError(memberID, err)) }
	joiner := Member{
		ID: request.MemberID, InstanceID: request.InstanceID, ClientID: client.ID, ClientHost: client.Host,
		SessionTimeoutMs: request.SessionTimeoutMillis, RebalanceTimeoutMs: request.RebalanceTimeoutMillis,
		Protocols: CopyProtocols(request.Protocols),
	}
	if !g.hasRoomFor(joiner.ID) {
		g.withdraw(joiner.ID)
		if m := g.members[joiner.ID]; m != nil {
			g.remove(m)
		}
		g.completeIfAllJoined()
		return refuse("", kerr.GroupMaxSizeReached)
	}
	if !g.supports(request.ProtocolType, joiner.Protocols) {
		return refuse(joiner.ID, kerr.InconsistentGroupProtocol)
	}
	if err := g.checkMemoryFor(&joiner); err != nil {
		return refuse(joiner.ID, err)
	}

	switch {
	case joiner.ID == "" && joiner.InstanceID != nil:
		joiner.ID = newMemberID(*joiner.InstanceID)
		if m := g.static[*joiner.InstanceID]; m != nil {
			return g.replaceStatic(m, joiner, request)
		}
	case joiner.ID == "":
		joiner.ID = newMemberID(client.ID)
		if request.Version >= VersionRequiringMemberID {
			if len(g.invited) >= maxInvited {
				return refuse("", kerr.GroupMaxSizeReached)
			}
			g.invite(joiner)
			return refuse(joiner.ID, kerr.MemberIDRequired)
		}
	case g.invited[joiner.ID] != nil && joiner.InstanceID == nil:
		g.withdraw(joiner.ID)
	default:
		m, err := g.find(joiner.ID, joiner.InstanceID)
		if err != nil {
			return refuse(joiner.ID, err)
		}
		return g.rejoin(m, joiner, request.Reason)
	}

	g.protocolType = request.ProtocolType
	m := g.add(joiner)
	m.fresh = true
	m.session.Reset(freshMemberPatience)
	if g.gathering != nil {
		g.gathering.grew = true
	}
	g.note(m, rebalance.Join, request.Reason)
	return g.awaitRebalance(m)
}

func (g *Group) hasRoomFor(memberID string) bool {
	m := g.members[memberID]
	if g.state == preparingRebalance {
		// Counting joins, not members, lets a group that is too large shrink.
		return m != nil && m.join != nil || g.joining < g.maxSize()
	}
	return m != nil || len(g.members) < g.maxSize()
}

// supports reports whether a joiner shares a protocol with every member.
func (g *Group) supports(protocolType string, protocols []Protocol) bool {
	if g.state == empty {
		return protocolType != "" && len(protocols) > 0
	}
	return protocolType == g.protocolType && slices.ContainsFunc(protocols, g.allSupport)
}

func (g *Group) allSupport(p Protocol) bool { return g.supporters[p.Name] == len(g.members) }

func newMemberID(prefix string) string {
	if len(prefix) > maxIDPrefixBytes {
		prefix = strings.ToValidUTF8(prefix[:maxIDPrefixBytes], "")
	}
	id := protocol.NewUUID()
	return fmt.Sprintf("%s-%x-%x-%x-%x-%x", prefix, id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (g *Group) invite(joiner Member) {
	id := joiner.ID
	timer := g.shard.NewTimer(func() {
		g.withdraw(id)
		g.completeIfAllJoined()
	})
	timer.Reset(time.Duration(joiner.SessionTimeoutMs) * time.Millisecond)
	g.invited[id] = timer
	g.memory.Add(memory.Member + len(id))
}

func (g *Group) withdraw(memberID string) bool {
	timer := g.invited[memberID]
	if timer != nil {
		timer.Stop()
		delete(g.invited, memberID)
		g.memory.Add(-memory.Member - len(memberID))
	}
	return timer != nil
}

func (g *Group) rejoin(m *member, joiner Member, reason *string) *JoinReply {
	// With nothing changed, the member has lost our last answer. But a stable
	// group's leader rejoins to have the partitions dealt again.
	if SameProtocols(m.Protocols, joiner.Protocols) && (g.state == completingRebalance || g.state == stable && m.ID != g.leader) {
		return shard.Resolved(g.shard, g.joined(m))
	}
	if cause := g.causeOfRejoin(m, &joiner); g.state != preparingRebalance || cause == rebalance.Subscription {
		g.note(m, cause, reason)
	}
	g.update(m, m.rejoinedAs(joiner))
	return g.awaitRebalance(m)
}

// rejoinedAs returns the member with what a join may change.
func (m *member) rejoinedAs(joiner Member) Member {
	next := m.Member
	next.ID, next.Protocols = joiner.ID, joiner.Protocols
	next.SessionTimeoutMs, next.RebalanceTimeoutMs = joiner.SessionTimeoutMs, joiner.RebalanceTimeoutMs
	return next
}

// replaceStatic lets a restarted static member take over from its former self,
// and spares a stable group the rebalance.
func (g *Group) replaceStatic(m *member, joiner Member, request *kmsg.JoinGroupRequest) *JoinReply {
	g.answerJoin(m, JoinError(m.ID, kerr.FencedInstanceID))
	m.answerSync(SyncError(kerr.FencedInstanceID))
	former, formerLeader := m.Member, g.leader
	g.update(m, m.rejoinedAs(joiner))
	m.keepAlive()
	if g.state != stable || g.Snapshot().ElectProtocol() != g.protocol {
		g.note(m, rebalance.Join, request.Reason)
		return g.awaitRebalance(m)
	}

	if err := g.store(); err != nil {
		g.update(m, former)
		return shard.Resolved(g.shard, JoinError("", err))
	}
	response := g.joined(m)
	if request.Version >= versionSkippingAssignment {
		response.SkipAssignment = m.ID == g.leader
	} else {
		// An older leader must not know itself, or it would compute an
		// assignment that nobody is going to receive.
		response.LeaderID, response.Members = formerLeader, nil
	}
	return shard.Resolved(g.shard, response)
}

func (g *Group) awaitRebalance(m *member) *JoinReply {
	// An earlier join, on a connection that the client has given up on.
	g.answerJoin(m, JoinError(m.ID, kerr.RebalanceInProgress))
	reply := shard.NewReply[*kmsg.JoinGroupResponse](g.shard)
	m.join = reply
	g.joining++
	g.Rebalance()
	return reply
}

// joined returns the response that admits a member to this generation.
func (g *Group) joined(m *member) *kmsg.JoinGroupResponse {
	response := kmsg.NewPtrJoinGroupResponse()
	response.MemberID, response.Generation, response.LeaderID = m.ID, g.generation, g.leader
	response.ProtocolType, response.Protocol = new(g.protocolType), new(g.protocol)
	if m.ID == g.leader {
		for _, other := range g.ordered() {
			entry := kmsg.NewJoinGroupResponseMember()
			entry.MemberID, entry.InstanceID, entry.ProtocolMetadata = other.ID, other.InstanceID, other.Metadata(g.protocol)
			response.Members = append(response.Members, entry)
		}
	}
	return response
}
