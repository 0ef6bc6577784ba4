// Package share runs the membership of the share groups of KIP-932. What
// becomes of records is not decided here, but by each partition's leader.
//
// The epochs, the target and the sessions are package modern's. Since members read
// partitions together, nobody has to give one up first: a member takes its target
// at its next heartbeat. A partition is assigned only once it has a state in
// __share_group_state, and the group keeps a list of those.
//
// All of it runs under the shard's lock.
package share

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

var shareType = modern.Type{
	GroupMetadata: record.ShareGroupMetadata, MemberMetadata: record.ShareGroupMemberMetadata,
	TargetMetadata: record.ShareGroupTargetMetadata, TargetAssignment: record.ShareGroupTargetAssignment,
	CurrentAssignment: record.ShareGroupCurrentAssignment,

	MaxSize: setting.GroupShareMaxSize, HeartbeatIntervalMs: setting.ShareHeartbeatIntervalMs,
	SessionTimeout: setting.ShareSessionTimeoutMs, AssignmentInterval: setting.ShareAssignmentIntervalMs,
}

// Group is one share group.
type Group struct {
	*modern.Group[*member, assign.Partition]
	states StatePartitions
}

type member struct {
	modern.Member
	MemberMetadata
	CurrentAssignment
}

// MemberMetadata is what a member says of itself.
type MemberMetadata struct {
	RackID               *string
	ClientID, ClientHost string
	// Topics are in order, each once.
	Topics []string
}

// CurrentAssignment is what a member has been told.
type CurrentAssignment struct {
	Epoch, PreviousEpoch int32
	Assigned             assign.Set
}

// New returns a group to which no record has been applied.
func New(id string, s *shard.Shard, broker view.Broker) *Group {
	g := &Group{}
	g.Group = modern.New(id, s, broker, &shareType, g)
	return g
}

// Listing returns the group as ListGroups shows it.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	state := "Stable"
	if g.IsEmpty() {
		state = "Empty"
	}
	return kmsg.ListGroupsResponseGroup{Group: g.ID, ProtocolType: "share", GroupState: state, GroupType: string(protocol.ShareGroup)}
}

// Describe returns the group as ShareGroupDescribe shows it.
func (g *Group) Describe() kmsg.ShareGroupDescribeResponseGroup {
	metadata := g.Broker.Metadata()
	described := kmsg.NewShareGroupDescribeResponseGroup()
	described.GroupID, described.GroupState, described.Assignor = g.ID, g.Listing().GroupState, "simple"
	described.GroupEpoch, described.AssignmentEpoch = g.Epoch(), g.TargetEpoch()
	for _, m := range g.SortedMembers() {
		entry := kmsg.NewShareGroupDescribeResponseGroupMember()
		entry.MemberID, entry.RackID, entry.MemberEpoch = m.ID, m.RackID, m.Epoch
		entry.ClientID, entry.ClientHost, entry.SubscribedTopicNames = m.ClientID, m.ClientHost, m.Topics
		for id, indexes := range m.Assigned.Topics() {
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
	return protocol.Errorf(kerr.InvalidRequest, "%q is a share group, whose members own no partitions to give up", g.ID)
}

// CheckCommit refuses, since a share group commits no offsets.
func (g *Group) CheckCommit(*offsets.Commit) error { return g.CheckOffsetDelete() }

// CheckOffsetDelete refuses, for the same reason.
func (g *Group) CheckOffsetDelete() error {
	return protocol.Errorf(kerr.GroupIDNotFound, "%q is a share group, which commits no offsets", g.ID)
}

// CheckFetch passes, and the fetch finds nothing.
func (g *Group) CheckFetch(*string, int32) error { return nil }

// IsSubscribedTo reports whether a member wants a topic.
func (g *Group) IsSubscribedTo(topic string) bool { return g.Topics[topic] > 0 }

// RetainedSince says that a share group never expires.
func (g *Group) RetainedSince(int64) (sinceMs int64, expires bool) { return 0, false }
