// Package share runs the membership of the share groups of KIP-932. What
// becomes of records is not decided here, but by each partition's leader.
//
// The epochs are those of package consumer. Since members read partitions
// together, nobody has to give one up first: a member takes its target at its
// next heartbeat. A partition is dealt out only once it has a state in
// __share_group_state, and the group keeps a ledger of those.
//
// All of it runs under the shard's lock.
package share

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// firstEpoch is the epoch of a new group, so that no member is ever at 0,
// which on the wire means joining.
const firstEpoch = 1

// Group is one share group.
type Group struct {
	id      string
	shard   *shard.Shard
	broker  view.Broker
	history rebalance.Log
	memory  memory.Account
	// written is the group's last write, which its heartbeats must not outrun.
	written shard.Commit

	epoch int32
	// fingerprint is that of the subscribed topics when the epoch began.
	fingerprint int64
	targetEpoch int32
	// targetMs is when the assignor last ran, or zero.
	targetMs int64
	targets  map[string]assign.Set
	members  map[string]*member
	ledger   ledger

	// settledVersion is the metadata against which the fingerprint was last found
	// right and every subscribed partition ready, or -1 after any change.
	settledVersion int64
}

type member struct {
	id string
	profile
	progress
	session *shard.Timer
}

// profile is what a member says of itself.
type profile struct {
	rackID               *string
	clientID, clientHost string
	// topics are in order, each once.
	topics []string
}

// progress is what a member has been told.
type progress struct {
	epoch, previousEpoch int32
	assigned             assign.Set
}

// New returns a group to which no record has been applied.
func New(id string, s *shard.Shard, broker view.Broker) *Group {
	return &Group{
		id: id, shard: s, broker: broker, epoch: firstEpoch, targetEpoch: firstEpoch, settledVersion: -1,
		targets: map[string]assign.Set{}, members: map[string]*member{},
	}
}

// Listing returns the group as ListGroups shows it.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	state := "Stable"
	if g.IsEmpty() {
		state = "Empty"
	}
	return kmsg.ListGroupsResponseGroup{Group: g.id, ProtocolType: "share", GroupState: state, GroupType: "share"}
}

// History returns the causes of the group's latest rebalances.
func (g *Group) History() *rebalance.Log { return &g.history }

// IsEmpty reports whether the group has no members.
func (g *Group) IsEmpty() bool { return len(g.members) == 0 }

// Resume starts the timers of a group that was built from records.
func (g *Group) Resume() {
	g.written = g.shard.Written()
	settings := g.broker.GroupSettings(g.id)
	for _, m := range g.members {
		m.keepAlive(settings)
	}
}

func (m *member) keepAlive(settings view.GroupSettings) {
	m.session.Reset(setting.ShareSessionTimeoutMs.Get(settings))
}

// Close stops the group's timers.
func (g *Group) Close() {
	for _, m := range g.members {
		m.session.Stop()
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

// Describe returns the group as ShareGroupDescribe shows it.
func (g *Group) Describe() kmsg.ShareGroupDescribeResponseGroup {
	metadata := g.broker.Metadata()
	described := kmsg.NewShareGroupDescribeResponseGroup()
	described.GroupID, described.GroupState, described.Assignor = g.id, g.Listing().GroupState, "simple"
	described.GroupEpoch, described.AssignmentEpoch = g.epoch, g.targetEpoch
	for _, m := range g.ordered() {
		entry := kmsg.NewShareGroupDescribeResponseGroupMember()
		entry.MemberID, entry.RackID, entry.MemberEpoch = m.id, m.rackID, m.epoch
		entry.ClientID, entry.ClientHost, entry.SubscribedTopicNames = m.clientID, m.clientHost, m.topics
		for id, indexes := range m.assigned.Topics() {
			if topic, ok := metadata.TopicByID(id); ok {
				entry.Assignment.TopicPartitions = append(entry.Assignment.TopicPartitions,
					kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition{TopicID: id, Topic: topic.Name, Partitions: indexes})
			}
		}
		described.Members = append(described.Members, entry)
	}
	return described
}

// ForceRebalance refuses.
func (g *Group) ForceRebalance() error {
	return protocol.Errorf(kerr.InvalidRequest, "%q is a share group, whose members own no partitions to give up", g.id)
}

// CheckCommit refuses, since a share group commits no offsets.
func (g *Group) CheckCommit(*offsets.Commit) error { return g.CheckOffsetDelete() }

// CheckOffsetDelete refuses, for the same reason.
func (g *Group) CheckOffsetDelete() error {
	return protocol.Errorf(kerr.GroupIDNotFound, "%q is a share group, which commits no offsets", g.id)
}

// CheckFetch passes, and the fetch finds nothing.
func (g *Group) CheckFetch(*string, int32) error { return nil }

// IsSubscribedTo reports whether a member wants a topic.
func (g *Group) IsSubscribedTo(topic string) bool { return g.subscriptions(nil)[topic] > 0 }

// RetainedSince says that a share group never expires.
func (g *Group) RetainedSince(int64) (sinceMs int64, expires bool) { return 0, false }

// subscriptions counts the members that want each topic, leaving one out.
func (g *Group) subscriptions(except *member) map[string]int {
	counts := map[string]int{}
	for _, m := range g.members {
		if m != except {
			for _, topic := range m.topics {
				counts[topic]++
			}
		}
	}
	return counts
}
