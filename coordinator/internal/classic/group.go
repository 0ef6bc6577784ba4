// Package classic runs groups that speak JoinGroup and SyncGroup, in which the
// members' leader computes the assignment.
//
//	Empty → PreparingRebalance → CompletingRebalance → Stable
//	        (awaits every join)  (awaits the leader's sync)
//
// Any change of membership leads back to PreparingRebalance, and from there to
// Empty if nobody is left. Only Empty and Stable reach the log; a rebalance in
// progress is soft state, which the members repeat with a new coordinator.
//
// All of it runs under the shard's lock.
package classic

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// ConsumerProtocol is the protocol type of consumers, as against that of
// Connect workers, say. Only its member metadata can be understood here.
const ConsumerProtocol = "consumer"

type state string

const (
	empty               state = "Empty"
	preparingRebalance  state = "PreparingRebalance"
	completingRebalance state = "CompletingRebalance"
	stable              state = "Stable"
)

// Group is one classic group.
type Group struct {
	id      string
	shard   *shard.Shard
	broker  view.Broker
	history rebalance.Log

	state state
	// stateSinceMs is -1 if it was loaded from a record too old to say.
	stateSinceMs int64
	generation   int32
	// protocolType is empty for a group that only stores offsets.
	protocolType, protocol, leader string

	members map[string]*member
	// static holds the static members by instance id.
	static map[string]*member
	// invited holds the ids that were given out with MEMBER_ID_REQUIRED and have
	// not come back yet, each with the timer that withdraws it.
	invited map[string]*shard.Timer
	// supporters counts, for each protocol name, the members that list it.
	supporters map[string]int
	// joining and unsynced count the members with a join in flight, and those
	// yet to ask for this generation's assignment.
	joining, unsynced int
	admitted          uint64
	memory            memory.Account

	// topics is nil unless the members' subscriptions could be read.
	topics map[string]bool
	// partitions is the size of topics when the generation began.
	partitions int

	// phase bounds the wait for joins, and then the wait for syncs.
	phase *shard.Timer
	// gathering is set while the first rebalance waits for more members.
	gathering *gathering
}

// New returns an empty group.
func New(id string, s *shard.Shard, broker view.Broker) *Group {
	g := &Group{
		id: id, shard: s, broker: broker,
		members: map[string]*member{}, static: map[string]*member{},
		invited: map[string]*shard.Timer{}, supporters: map[string]int{},
	}
	g.phase = s.NewTimer(g.phaseExpired)
	g.enter(empty)
	return g
}

func (g *Group) enter(next state) { g.state, g.stateSinceMs = next, time.Now().UnixMilli() }

// Listing returns the group as ListGroups shows it.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	return kmsg.ListGroupsResponseGroup{Group: g.id, ProtocolType: g.protocolType, GroupState: string(g.state), GroupType: string(protocol.ClassicGroup)}
}

// History returns the causes of the group's latest rebalances.
func (g *Group) History() *rebalance.Log { return &g.history }

// IsEmpty reports whether the group has no members and awaits none.
func (g *Group) IsEmpty() bool { return g.state == empty }

// Describe returns the group as DescribeGroups shows it.
func (g *Group) Describe() kmsg.DescribeGroupsResponseGroup {
	described := kmsg.NewDescribeGroupsResponseGroup()
	described.Group, described.State, described.ProtocolType = g.id, string(g.state), g.protocolType
	if g.state == stable {
		described.Protocol = g.protocol
	}
	for _, m := range g.ordered() {
		entry := kmsg.NewDescribeGroupsResponseGroupMember()
		entry.MemberID, entry.InstanceID, entry.ClientID, entry.ClientHost = m.ID, m.InstanceID, m.ClientID, m.ClientHost
		entry.MemberAssignment = m.Assignment
		if g.state == stable {
			entry.ProtocolMetadata = m.Metadata(g.protocol)
		}
		described.Members = append(described.Members, entry)
	}
	return described
}

// Resume starts the sessions of a group that was read from the log.
func (g *Group) Resume() {
	for _, m := range g.members {
		m.keepAlive()
	}
	g.partitions = g.countPartitions()
	if len(g.members) > g.maxSize() {
		g.Rebalance()
	}
}

// Close stops the group's timers and sends waiting members back to rejoin,
// since the group is being deleted or replaced.
func (g *Group) Close() {
	g.phase.Stop()
	for _, timer := range g.invited {
		timer.Stop()
	}
	for _, m := range g.members {
		g.answerJoin(m, JoinError(m.ID, kerr.RebalanceInProgress))
		m.answerSync(SyncError(kerr.RebalanceInProgress))
		m.session.Stop()
	}
}

func (g *Group) maxSize() int { return setting.GroupMaxSize.Get(g.broker.Settings()) }

// ordered returns the members, oldest first.
func (g *Group) ordered() []*member {
	return slices.SortedFunc(maps.Values(g.members), func(a, b *member) int { return cmp.Compare(a.seniority, b.seniority) })
}

// find returns the member that a request speaks for.
func (g *Group) find(memberID string, instanceID *string) (*member, error) {
	m := g.members[memberID]
	if instanceID != nil {
		switch holder := g.static[*instanceID]; {
		case holder == nil:
			return nil, kerr.UnknownMemberID
		case holder != m:
			return nil, kerr.FencedInstanceID
		}
	}
	if m == nil {
		return nil, kerr.UnknownMemberID
	}
	return m, nil
}

// findCurrent is find for a request that must be of this generation.
func (g *Group) findCurrent(memberID string, instanceID *string, generation int32) (*member, error) {
	m, err := g.find(memberID, instanceID)
	if err == nil && generation != g.generation {
		return nil, kerr.IllegalGeneration
	}
	return m, err
}

func (g *Group) note(m *member, cause rebalance.Cause, reason *string) {
	event := rebalance.Event{Generation: g.generation, Cause: cause, MemberID: m.ID, ClientID: m.ClientID}
	if reason != nil {
		event.Reason = *reason
	}
	g.remember(event)
}

func (g *Group) remember(event rebalance.Event) {
	if g.history.Add(g.shard.Logger(), g.id, event) {
		g.shard.Rebalances().Add(event.Cause)
	}
}
