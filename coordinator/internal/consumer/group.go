// Package consumer runs the groups of KIP-848, in which the broker computes
// the assignment and each member moves towards it on its own.
//
// The epochs, the target and the sessions are package modern's. A member's epoch
// catches up with the target's when it has given up what it must; it is then handed
// its new partitions as their former owners let go. What does not move is never touched.
//
// Every change is a record: a heartbeat takes up to four steps (subscription, target,
// progress, regular expressions), each one atomic batch that leaves the group consistent.
// Only the timers and the history are soft state. During a migration the group
// also serves classic members, by translating their requests.
//
// All of it runs under the shard's lock.
package consumer

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Downgrade replaces the group with a stable classic one, atomically.
type Downgrade func(*classic.Snapshot) (*classic.Group, error)

var consumerType = modern.Type{
	GroupMetadata: record.ConsumerGroupMetadata, MemberMetadata: record.ConsumerGroupMemberMetadata,
	TargetMetadata: record.ConsumerGroupTargetMetadata, TargetAssignment: record.ConsumerGroupTargetAssignment,
	CurrentAssignment: record.ConsumerGroupCurrentAssignment,

	MaxSize: setting.GroupConsumerMaxSize, HeartbeatIntervalMs: setting.ConsumerHeartbeatIntervalMs,
	SessionTimeout: setting.ConsumerSessionTimeoutMs, AssignmentInterval: setting.ConsumerAssignmentIntervalMs,
}

// Group is one consumer group.
type Group struct {
	*modern.Group[*member, assign.Partition]
	downgrade Downgrade

	// owners holds the member that has each partition, or has yet to give it up.
	owners        map[assign.Partition]*member
	subscriptions subscriptions
	// matches holds the topics, in order, that each regular expression stands for.
	matches map[string][]string
	// They were all last held against the metadata of matchedVersion, at matchedAt.
	matchedVersion int64
	matchedAt      time.Time
}

// New returns a group to which no record has been applied.
func New(id string, s *shard.Shard, broker view.Broker, downgrade Downgrade) *Group {
	g := &Group{downgrade: downgrade, owners: map[assign.Partition]*member{}, matches: map[string][]string{}}
	g.Group = modern.New(id, s, broker, &consumerType, g)
	g.subscriptions = newSubscriptions(g.Topics)
	return g
}

// Listing returns the group as ListGroups shows it.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	return kmsg.ListGroupsResponseGroup{Group: g.ID, ProtocolType: classic.ConsumerProtocol, GroupState: g.state(), GroupType: string(protocol.ConsumerGroup)}
}

func (g *Group) state() string {
	if g.IsEmpty() {
		return "Empty"
	}
	if g.IsAssigning() {
		return "Assigning"
	}
	if !g.isReconciled() {
		return "Reconciling"
	}
	return "Stable"
}

func (g *Group) isReconciled() bool {
	for _, m := range g.Members {
		if !m.IsReconciledTo(g.TargetEpoch()) {
			return false
		}
	}
	return true
}

// Resume starts the timers of a group that was built from records.
func (g *Group) Resume() {
	g.Group.Resume()
	for _, m := range g.Members {
		if m.State == modern.Unrevoked {
			m.startRebalanceTimer()
		}
	}
}

// Describe returns the group as ConsumerGroupDescribe shows it.
func (g *Group) Describe() kmsg.ConsumerGroupDescribeResponseGroup {
	metadata := g.Broker.Metadata()
	describe := func(partitions assign.Set) (assignment kmsg.Assignment) {
		for id, indexes := range partitions.Topics() {
			if topic, ok := metadata.TopicByID(id); ok {
				assignment.TopicPartitions = append(assignment.TopicPartitions, kmsg.AssignmentTopicPartition{TopicID: id, Topic: topic.Name, Partitions: indexes})
			}
		}
		return assignment
	}

	described := kmsg.NewConsumerGroupDescribeResponseGroup()
	described.Group, described.State, described.AssignorName = g.ID, g.state(), g.subscriptions.assignor(g.Broker.Settings())
	described.Epoch, described.AssignmentEpoch = g.Epoch(), g.TargetEpoch()
	for _, m := range g.SortedMembers() {
		entry := kmsg.NewConsumerGroupDescribeResponseGroupMember()
		entry.MemberID, entry.InstanceID, entry.RackID, entry.MemberEpoch = m.ID, m.InstanceID, m.RackID, m.Epoch
		entry.ClientID, entry.ClientHost = m.ClientID, m.ClientHost
		entry.SubscribedTopics, entry.SubscribedTopicRegex = m.Topics, new(m.Regex)
		entry.Assignment = describe(assign.NewSet(slices.Concat(partitionsOf(m.Assigned), partitionsOf(m.Revoking))))
		entry.TargetAssignment = describe(g.Target(m.ID))
		if entry.MemberType = 1; m.classic != nil {
			entry.MemberType = 0
		}
		described.Members = append(described.Members, entry)
	}
	return described
}
