// Package consumer runs the groups of KIP-848, in which the broker computes
// the assignment and each member moves towards it on its own.
//
// Three epochs drive it. The group epoch rises when the members or their topics
// change. The target epoch catches up when the assignor has run. A member's
// epoch catches up when it has given up what it must; it is then handed its new
// partitions as their former owners let go. What does not move is never touched.
//
// Every change is a record: a heartbeat takes up to three steps (subscription,
// target, progress), each one atomic batch that leaves the group consistent.
// Only the timers and the history are soft state. During a migration the group
// also serves classic members, by translating their requests.
//
// All of it runs under the shard's lock.
package consumer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
)

// firstEpoch is the epoch of a new group, so that no member is ever at 0,
// which on the wire means joining.
const firstEpoch = 1

// Downgrade replaces the group with a stable classic one, atomically.
type Downgrade func(*classic.Snapshot) (*classic.Group, error)

// Group is one consumer group.
type Group struct {
	id        string
	shard     *shard.Shard
	broker    view.Broker
	downgrade Downgrade
	history   rebalance.Log
	memory    memory.Account
	// written is the group's last write, which its heartbeats must not outrun.
	written shard.Commit

	epoch int32
	// fingerprint is that of the subscribed topics when the epoch began.
	fingerprint int64

	targetEpoch int32
	// targetMs is when the assignor last ran, or zero.
	targetMs int64
	targets  map[string]assign.Set

	members map[string]*member
	// static holds the static members by instance id.
	static map[string]*member
	// owners holds the member that has each partition, or has yet to give it up.
	owners map[assign.Partition]*member
	census census
	// matches holds the topics, in order, that each regular expression stands for.
	matches map[string][]string

	// checkedVersion and checkedAt say which metadata the fingerprint and the
	// matches were last held against, and when.
	checkedVersion int64
	checkedAt      time.Time
}

// New returns a group to which no record has been applied.
func New(id string, s *shard.Shard, broker view.Broker, downgrade Downgrade) *Group {
	return &Group{
		id: id, shard: s, broker: broker, downgrade: downgrade,
		epoch: firstEpoch, targetEpoch: firstEpoch, checkedVersion: -1,
		targets: map[string]assign.Set{}, members: map[string]*member{}, static: map[string]*member{},
		owners: map[assign.Partition]*member{}, census: newCensus(), matches: map[string][]string{},
	}
}

// Listing returns the group as ListGroups shows it.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	return kmsg.ListGroupsResponseGroup{Group: g.id, ProtocolType: classic.ConsumerProtocol, GroupState: g.state(), GroupType: "consumer"}
}

func (g *Group) state() string {
	if g.IsEmpty() {
		return "Empty"
	}
	if g.epoch > g.targetEpoch {
		return "Assigning"
	}
	if !g.isReconciled() {
		return "Reconciling"
	}
	return "Stable"
}

func (g *Group) isReconciled() bool {
	for _, m := range g.members {
		if m.state != stable || m.epoch != g.targetEpoch {
			return false
		}
	}
	return true
}

// History returns the causes of the group's latest rebalances.
func (g *Group) History() *rebalance.Log { return &g.history }

// IsEmpty reports whether the group has no members.
func (g *Group) IsEmpty() bool { return len(g.members) == 0 }

// Resume starts the timers of a group that was built from records.
func (g *Group) Resume() {
	g.written = g.shard.Written()
	sessionTimeout := setting.ConsumerSessionTimeoutMs.Get(g.broker.GroupSettings(g.id))
	for _, m := range g.members {
		m.keepAlive(sessionTimeout)
		if m.state == unrevoked {
			m.startDeadline()
		}
	}
}

// Close stops the group's timers.
func (g *Group) Close() {
	for _, m := range g.members {
		m.stopTimers()
	}
}

// flush writes the added records, which come back through Apply.
func (g *Group) flush() error {
	before := g.shard.Written()
	err := g.shard.Flush()
	if after := g.shard.Written(); after != before {
		g.written = after
	}
	return err
}

// ordered returns the members by id.
func (g *Group) ordered() []*member {
	return slices.SortedFunc(maps.Values(g.members), func(a, b *member) int { return cmp.Compare(a.id, b.id) })
}

// Describe returns the group as ConsumerGroupDescribe shows it.
func (g *Group) Describe() kmsg.ConsumerGroupDescribeResponseGroup {
	metadata := g.broker.Metadata()
	describe := func(partitions assign.Set) (assignment kmsg.Assignment) {
		for id, indexes := range partitions.Topics() {
			if topic, ok := metadata.TopicByID(id); ok {
				assignment.TopicPartitions = append(assignment.TopicPartitions, kmsg.AssignmentTopicPartition{TopicID: id, Topic: topic.Name, Partitions: indexes})
			}
		}
		return assignment
	}

	described := kmsg.NewConsumerGroupDescribeResponseGroup()
	described.Group, described.State, described.AssignorName = g.id, g.state(), g.census.assignor(g.broker.Settings())
	described.Epoch, described.AssignmentEpoch = g.epoch, g.targetEpoch
	for _, m := range g.ordered() {
		entry := kmsg.NewConsumerGroupDescribeResponseGroupMember()
		entry.MemberID, entry.InstanceID, entry.RackID, entry.MemberEpoch = m.id, m.instanceID, m.rackID, m.epoch
		entry.ClientID, entry.ClientHost = m.clientID, m.clientHost
		entry.SubscribedTopics, entry.SubscribedTopicRegex = m.topics, new(m.regex)
		entry.Assignment = describe(assign.NewSet(slices.Concat(m.assigned.set(), m.revoking.set())))
		entry.TargetAssignment = describe(g.targets[m.id])
		if entry.MemberType = 1; m.classic != nil {
			entry.MemberType = 0
		}
		described.Members = append(described.Members, entry)
	}
	return described
}
