package consumer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// latestClassicVersion is that of the subscriptions and assignments that
// classic consumers exchange.
const latestClassicVersion = 3

func policy(broker view.Broker) string {
	return strings.ToLower(setting.GroupConsumerMigrationPolicy.Get(broker.Settings()))
}

// AddUpgrade adds the records of a consumer group in which the members of a
// live classic group keep their partitions, and their generation as their
// epoch. joiner is the instance id of the modern member that is asking, if any.
// Afterwards g, which is blank, has the weight that the new group will have.
func (g *Group) AddUpgrade(from *classic.Snapshot, joiner *string) error {
	refuse := func(why string) error {
		return protocol.Errorf(kerr.GroupIDNotFound, "classic group %q has members and cannot become a consumer group: %s", g.ID, why)
	}
	limit := setting.GroupConsumerMaxSize.Get(g.Broker.Settings())
	switch p := policy(g.Broker); {
	case p != "upgrade" && p != "bidirectional":
		return refuse("group.consumer.migration.policy is " + p)
	case from.ProtocolType != classic.ConsumerProtocol:
		return refuse("they are not consumers")
	case len(from.Members) > limit:
		return refuse("they are more than group.consumer.max.size")
	}
	if joiner == nil || !slices.ContainsFunc(from.Members, func(m classic.Member) bool { return sameText(m.InstanceID, joiner) }) {
		if err := g.CheckRoomBeside(len(from.Members)); err != nil {
			return err
		}
	}

	// A group in its first rebalance is still at generation 0.
	metadata, wanted, epoch := g.Broker.Metadata(), newSubscriptions(modern.Counts{}), max(from.Generation, modern.FirstEpoch)
	for _, m := range from.Members {
		subscription := m.Metadata(from.Protocol)
		if subscription == nil {
			subscription = m.Protocols[0].Metadata
		}
		described, _, err := translateMember(&m, subscription, metadata)
		if err != nil {
			return refuse("a member's subscription cannot be read")
		}
		assignment, ok := classic.ReadAssignment(m.Assignment)
		if !ok {
			return refuse("a member's assignment cannot be read")
		}
		if len(assignment.UserData) > 0 {
			return refuse("their assignor passes data of its own")
		}
		var partitions []assign.Partition
		for _, topic := range assignment.Topics {
			partitions = appendNamed(partitions, metadata, topic.Topic, topic.Partitions)
		}
		target := assign.NewSet(partitions)
		current := currentAssignment{Epoch: epoch, PreviousEpoch: epoch, Assigned: modern.AssignedIn(epoch, target)}

		wanted.count(&described, +1)
		g.Memory().Add(modern.WeighMember(m.ID) + described.weight() + modern.WeighTarget(target) + weighAssignment(&current))
		g.Add(record.ConsumerGroupMemberMetadata, described.encode(), m.ID)
		g.AddTarget(m.ID, target)
		g.addAssignment(m.ID, current)
	}
	// A rebalance that the upgrade cuts short is owed to the members still.
	groupEpoch := epoch
	if from.Rebalancing {
		groupEpoch++
	}
	g.AddEpoch(groupEpoch, modern.HashTopics(metadata, wanted.topics))
	g.AddTargetEpoch(epoch, 0)
	return nil
}

// isUpgrading reports whether an upgrade has begun an epoch that the first
// modern member has yet to enter. That member needs no further one.
func (g *Group) isUpgrading() bool {
	for _, m := range g.Members {
		if m.classic == nil {
			return false
		}
	}
	return !g.IsEmpty() && g.IsAssigning()
}

// translateMember reads a classic member's metadata, and what it says it owns,
// out of its subscription.
func translateMember(m *classic.Member, encoded []byte, metadata view.Metadata) (MemberMetadata, ownedPartitions, error) {
	subscription, ok := classic.ReadSubscription(encoded)
	if !ok {
		return MemberMetadata{}, nil, protocol.Errorf(kerr.InconsistentGroupProtocol, "the member's metadata is not a consumer's subscription")
	}
	owned := ownedPartitions{}
	for _, topic := range subscription.OwnedPartitions {
		owned = appendNamed(owned, metadata, topic.Topic, topic.Partitions)
	}
	if sameText(subscription.Rack, new("")) {
		subscription.Rack = nil
	}
	return MemberMetadata{
		InstanceID: m.InstanceID, RackID: subscription.Rack, ClientID: m.ClientID, ClientHost: m.ClientHost,
		Topics: modern.SortedNames(subscription.Topics), RebalanceTimeoutMs: m.RebalanceTimeoutMs,
		classic: &classicMetadata{sessionTimeoutMs: m.SessionTimeoutMs, protocols: m.Protocols},
	}, owned, nil
}

func appendNamed(dst []assign.Partition, metadata view.Metadata, name string, indexes []int32) []assign.Partition {
	if topic, ok := metadata.Topic(name); ok {
		return assign.Append(dst, topic.ID, indexes)
	}
	return dst
}

// encodeClassicAssignment answers in the version of the member's subscription.
func encodeClassicAssignment(partitions assign.Set, subscription []byte, metadata view.Metadata) []byte {
	assignment := kmsg.ConsumerMemberAssignment{Version: min(max(record.Version(subscription), 0), latestClassicVersion)}
	for id, indexes := range partitions.Topics() {
		if topic, ok := metadata.TopicByID(id); ok {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic.Name, Partitions: indexes})
		}
	}
	return assignment.AppendTo(nil)
}

func (g *Group) mayDowngradeTo(members map[string]*member) bool {
	for _, m := range members {
		if m.classic == nil {
			return false
		}
	}
	p := policy(g.Broker)
	return len(members) > 0 && len(members) <= setting.GroupMaxSize.Get(g.Broker.Settings()) && (p == "downgrade" || p == "bidirectional")
}

// classicSnapshot returns a stable classic group of members, each with its target.
func (g *Group) classicSnapshot(members map[string]*member) *classic.Snapshot {
	snapshot := &classic.Snapshot{ProtocolType: classic.ConsumerProtocol, Generation: g.Epoch(), StateSinceMs: time.Now().UnixMilli()}
	metadata := g.Broker.Metadata()
	for _, id := range slices.Sorted(maps.Keys(members)) {
		m := members[id]
		snapshot.Leader = cmp.Or(snapshot.Leader, id)
		snapshot.Members = append(snapshot.Members, classic.Member{
			ID: id, InstanceID: m.InstanceID, ClientID: m.ClientID, ClientHost: m.ClientHost,
			SessionTimeoutMs: m.classic.sessionTimeoutMs, RebalanceTimeoutMs: m.RebalanceTimeoutMs, Protocols: m.classic.protocols,
			Assignment: encodeClassicAssignment(g.Target(id), m.classic.protocols[0].Metadata, metadata),
		})
	}
	snapshot.Protocol = snapshot.ElectProtocol()
	return snapshot
}
