package consumer

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// The member epochs with a meaning of their own.
const (
	joinEpoch  = 0
	leaveEpoch = -1
	// awayEpoch is that of a static member that has left and means to return.
	awayEpoch = -2
)

// retryDelay is the wait before a timer's failed write is tried again.
const retryDelay = time.Second

// A member is two records. What they refer to is replaced and never changed,
// so copies and replies share it.
type member struct {
	id string
	profile
	progress

	session *shard.Timer
	// deadline runs while the group waits for the member: to revoke partitions,
	// or, if it is a classic one, to rejoin or sync.
	deadline *shard.Timer
	// mustRevoke says that a forced rebalance has yet to reach the member. It is soft state.
	mustRevoke bool
}

// profile is what a member has said of itself.
type profile struct {
	instanceID, rackID   *string
	clientID, clientHost string
	// topics is in order, each once.
	topics             []string
	regex              string
	rebalanceTimeoutMs int32
	assignor           *string
	// classic is nil unless the member speaks JoinGroup and SyncGroup.
	classic *classicProfile
}

type classicProfile struct {
	sessionTimeoutMs int32
	// protocols is never empty.
	protocols []classic.Protocol
}

func (p *profile) equal(other *profile) bool {
	return sameText(p.instanceID, other.instanceID) && sameText(p.rackID, other.rackID) && sameText(p.assignor, other.assignor) &&
		p.clientID == other.clientID && p.clientHost == other.clientHost && p.rebalanceTimeoutMs == other.rebalanceTimeoutMs &&
		p.sameSubscription(other) && p.classic.equal(other.classic)
}

func (p *profile) sameSubscription(other *profile) bool {
	return p.regex == other.regex && slices.Equal(p.topics, other.topics)
}

func (p *classicProfile) equal(other *classicProfile) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.sessionTimeoutMs == other.sessionTimeoutMs && classic.SameProtocols(p.protocols, other.protocols)
}

func sameText(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

func sortedNames(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// memberState is numbered as in Kafka's records.
type memberState int8

const (
	// stable has all of its target, as of its epoch.
	stable memberState = iota
	// unrevoked stays in its old epoch until it has given up some partitions.
	unrevoked
	// unreleased is in the target epoch, and waits for others to give some up.
	unreleased
)

// progress is how far a member has come towards its target.
type progress struct {
	epoch, previousEpoch int32
	state                memberState
	assigned, revoking   holdings
}

// holdings maps partitions to the member epoch in which each was assigned.
type holdings map[assign.Partition]int32

func (h holdings) has(p assign.Partition) bool {
	_, ok := h[p]
	return ok
}

func (h holdings) set() assign.Set { return assign.NewSet(slices.Collect(maps.Keys(h))) }

func heldSince(partitions assign.Set, epoch int32) holdings {
	held := make(holdings, len(partitions))
	for _, p := range partitions {
		held[p] = epoch
	}
	return held
}

func (p *progress) equal(other *progress) bool {
	return p.epoch == other.epoch && p.previousEpoch == other.previousEpoch && p.state == other.state &&
		maps.Equal(p.assigned, other.assigned) && maps.Equal(p.revoking, other.revoking)
}

// memberOrNew returns a member, and enters a blank one if it must: compaction
// may leave its two records in either order.
func (g *Group) memberOrNew(id string) *member {
	m := g.members[id]
	if m == nil {
		m = &member{id: id, progress: progress{previousEpoch: -1}}
		m.session = g.shard.NewTimer(func() { g.expire(m, m.session, rebalance.SessionTimeout) })
		m.deadline = g.shard.NewTimer(func() { g.expire(m, m.deadline, rebalance.PollInterval) })
		g.members[id] = m
		g.memory.Add(weighMember(id))
	}
	return m
}

// keepAlive begins a new session. A classic member has its own timeout.
func (m *member) keepAlive(timeout time.Duration) {
	if m.classic != nil {
		timeout = time.Duration(m.classic.sessionTimeoutMs) * time.Millisecond
	}
	m.session.Reset(timeout)
}

func (m *member) startDeadline() {
	m.deadline.Reset(time.Duration(m.rebalanceTimeoutMs) * time.Millisecond)
}

func (m *member) stopTimers() {
	m.session.Stop()
	m.deadline.Stop()
}

func (g *Group) expire(m *member, timer *shard.Timer, cause rebalance.Cause) {
	if err := g.remove([]departure{{member: m, cause: cause}}); err != nil {
		timer.Reset(retryDelay)
	}
}

// find returns the member that a request speaks for.
func (g *Group) find(memberID string, instanceID *string) (*member, error) {
	m := g.members[memberID]
	if instanceID != nil {
		switch holder := g.static[*instanceID]; {
		case holder == nil:
			return nil, protocol.Errorf(kerr.UnknownMemberID, "group %q has no member with instance id %q", g.id, *instanceID)
		case holder != m:
			return nil, protocol.Errorf(kerr.FencedInstanceID, "instance id %q now belongs to member %q", *instanceID, holder.id)
		}
	}
	if m == nil {
		return nil, protocol.Errorf(kerr.UnknownMemberID, "group %q has no member %q", g.id, memberID)
	}
	return m, nil
}

// holder returns the member that has an instance id, or nil.
func (g *Group) holder(instanceID *string) *member {
	if instanceID == nil {
		return nil
	}
	return g.static[*instanceID]
}

func (g *Group) checkRoom(memberID string, instanceID *string) error {
	if g.members[memberID] != nil || g.holder(instanceID) != nil {
		return nil
	}
	return checkSize(setting.GroupConsumerMaxSize.Get(g.broker.Settings()), g.id, len(g.members))
}

func checkSize(limit int, id string, members int) error {
	if members >= limit {
		return protocol.Errorf(kerr.GroupMaxSizeReached, "group %q is full: group.consumer.max.size is %d", id, limit)
	}
	return nil
}
