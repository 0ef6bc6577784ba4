package modern

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// The member epochs with a meaning of their own in a heartbeat.
const (
	JoinEpoch  = 0
	LeaveEpoch = -1
	// StaticLeaveEpoch is that of a static member that has left and means to return.
	StaticLeaveEpoch = -2
)

// evictionRetryDelay is the wait before a timer's failed write is tried again.
const evictionRetryDelay = time.Second

// Member is the part of a member that the core keeps.
type Member struct {
	ID string
	// RebalanceTimer evicts the member when it fires. It runs while the group
	// waits for the member, as it does for a revocation.
	RebalanceTimer *shard.Timer
	session        *shard.Timer
}

// member is a pointer to a struct that embeds [Member].
type member interface {
	comparable
	base() *Member
	SessionTimeout(ofGroup time.Duration) time.Duration
	PollInterval() time.Duration
}

func (m *Member) base() *Member { return m }

// SessionTimeout returns the group's. A member that can have its own declares the method anew.
func (m *Member) SessionTimeout(ofGroup time.Duration) time.Duration { return ofGroup }

// PollInterval returns 0. A member that has a rebalance timeout declares the method anew.
func (m *Member) PollInterval() time.Duration { return 0 }

// Sessions returns those of the members, by id.
func (g *Group[M, U]) Sessions() map[string]rebalance.Session {
	sessions := make(map[string]rebalance.Session, len(g.Members))
	for id, m := range g.Members {
		session := rebalance.Session{PollInterval: m.PollInterval()}
		session.Silence, session.LongestSilence = m.base().session.Runs()
		sessions[id] = session
	}
	return sessions
}

func (m *Member) stopTimers() {
	m.session.Stop()
	m.RebalanceTimer.Stop()
}

// IsEmpty reports whether the group has no members.
func (g *Group[M, U]) IsEmpty() bool { return len(g.Members) == 0 }

// SortedMembers returns the members by id.
func (g *Group[M, U]) SortedMembers() []M {
	return slices.SortedFunc(maps.Values(g.Members), func(a, b M) int { return cmp.Compare(a.base().ID, b.base().ID) })
}

// ApplyJoin enters a blank member, when the first of its records is applied.
// Compaction may leave those in any order.
func (g *Group[M, U]) ApplyJoin(id string, m M) {
	*m.base() = Member{ID: id, session: g.evictionTimer(m, rebalance.SessionTimeout), RebalanceTimer: g.evictionTimer(m, rebalance.PollInterval)}
	g.Members[id], g.joinedAt = m, time.Now()
	g.memory.Add(WeighMember(id))
}

// ApplyLeave takes a member out, when the tombstone of its metadata is applied.
func (g *Group[M, U]) ApplyLeave(m M) {
	m.base().stopTimers()
	g.memory.Add(-WeighMember(m.base().ID))
	delete(g.Members, m.base().ID)
}

// ApplyInstanceID notes a change of a member's instance id; nil is none. It releases
// only what is still the member's: in a log that is being compacted, a successor's
// claim can come first.
func (g *Group[M, U]) ApplyInstanceID(m M, former, next *string) {
	if g.StaticMember(former) == m {
		delete(g.static, *former)
	}
	if next != nil {
		g.static[*next] = m
	}
}

// AddMemberTombstones keeps to the order in which Kafka insists on reading them.
func (g *Group[M, U]) AddMemberTombstones(id string) {
	g.Add(g.kind.CurrentAssignment, nil, id)
	g.Add(g.kind.TargetAssignment, nil, id)
	g.Add(g.kind.MemberMetadata, nil, id)
}

func (g *Group[M, U]) evictionTimer(m M, cause rebalance.Cause) (timer *shard.Timer) {
	timer = g.Shard.NewTimer(func() {
		if err := g.protocol.Evict(m, cause); err != nil {
			g.Shard.Logger().Debug().Err(err).Str("group", g.ID).Msg("cannot evict a member; trying again")
			timer.Reset(evictionRetryDelay)
		}
	})
	return timer
}

// KeepAlive begins a member's session anew.
func (g *Group[M, U]) KeepAlive(m M, settings view.GroupSettings) {
	m.base().session.Reset(m.SessionTimeout(g.kind.SessionTimeout.Get(settings)))
}

// Resume starts the sessions of a group that was built from records.
func (g *Group[M, U]) Resume() {
	g.written = g.Shard.Written()
	settings := g.Settings()
	for _, m := range g.Members {
		g.KeepAlive(m, settings)
	}
}

// Close stops the group's timers.
func (g *Group[M, U]) Close() {
	for _, m := range g.Members {
		m.base().stopTimers()
	}
}

// StaticMember returns the member that has an instance id, or nil.
func (g *Group[M, U]) StaticMember(instanceID *string) (m M) {
	if instanceID != nil {
		m = g.static[*instanceID]
	}
	return m
}

// Find returns the member that a request speaks for.
func (g *Group[M, U]) Find(memberID string, instanceID *string) (none M, err error) {
	m := g.Members[memberID]
	if instanceID != nil {
		switch holder := g.static[*instanceID]; {
		case holder == none:
			return none, protocol.Errorf(kerr.UnknownMemberID, "group %q has no member with instance id %q", g.ID, *instanceID)
		case holder != m:
			return none, protocol.Errorf(kerr.FencedInstanceID, "instance id %q now belongs to member %q", *instanceID, holder.base().ID)
		}
	}
	if m == none {
		return none, protocol.Errorf(kerr.UnknownMemberID, "group %q has no member %q", g.ID, memberID)
	}
	return m, nil
}

// CheckRoom refuses a newcomer if the group is full.
func (g *Group[M, U]) CheckRoom(memberID string, instanceID *string) error {
	var none M
	if g.Members[memberID] != none || g.StaticMember(instanceID) != none {
		return nil
	}
	return g.CheckRoomBeside(len(g.Members))
}

// CheckRoomBeside refuses one more member beside so many.
func (g *Group[M, U]) CheckRoomBeside(members int) error {
	if limit := g.kind.MaxSize.Get(g.Broker.Settings()); members >= limit {
		return protocol.Errorf(kerr.GroupMaxSizeReached, "group %q is full: %s is %d", g.ID, g.kind.MaxSize, limit)
	}
	return nil
}

// WeighMember returns what a blank member counts for in the group's memory.
func WeighMember(id string) int { return memory.Member + len(id) }

// CheckMemory judges the growth of a member's metadata. What a subscription
// brings is counted only once it is assigned, so a broker that is over its limit
// takes no new subscription, however short.
func (g *Group[M, U]) CheckMemory(growth int, resubscribes bool) error {
	if resubscribes {
		growth = max(growth, 1)
	}
	return g.memory.Check(growth, g.Broker)
}
