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
		return protocol.Errorf(kerr.GroupIDNotFound, "classic group %q has members and cannot become a consumer group: %s", g.id, why)
	}
	limit := setting.GroupConsumerMaxSize.Get(g.broker.Settings())
	switch p := policy(g.broker); {
	case p != "upgrade" && p != "bidirectional":
		return refuse("group.consumer.migration.policy is " + p)
	case from.ProtocolType != classic.ConsumerProtocol:
		return refuse("they are not consumers")
	case len(from.Members) > limit:
		return refuse("they are more than group.consumer.max.size")
	}
	if joiner == nil || !slices.ContainsFunc(from.Members, func(m classic.Member) bool { return sameText(m.InstanceID, joiner) }) {
		if err := checkSize(limit, g.id, len(from.Members)); err != nil {
			return err
		}
	}

	// A group in its first rebalance is still at generation 0.
	metadata, census, epoch := g.broker.Metadata(), newCensus(), max(from.Generation, firstEpoch)
	for _, m := range from.Members {
		subscription := m.Metadata(from.Protocol)
		if subscription == nil {
			subscription = m.Protocols[0].Metadata
		}
		profile, _, err := translateMember(&m, subscription, metadata)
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
		progress := progress{epoch: epoch, previousEpoch: epoch, assigned: heldSince(target, epoch)}

		census.count(&profile, +1)
		g.memory.Add(weighMember(m.ID) + profile.weight() + weighTarget(target) + progress.weight())
		g.add(record.ConsumerGroupMemberMetadata, profile.encode(), m.ID)
		g.add(record.ConsumerGroupTargetAssignment, encodeTarget(target), m.ID)
		g.add(record.ConsumerGroupCurrentAssignment, progress.encode(), m.ID)
	}
	// A rebalance that the upgrade cuts short is owed to the members still.
	groupEpoch := epoch
	if from.Rebalancing {
		groupEpoch++
	}
	g.add(record.ConsumerGroupMetadata, encodeEpoch(groupEpoch, assign.Fingerprint(metadata, census.topics)))
	g.add(record.ConsumerGroupTargetMetadata, encodeEpoch(epoch, 0))
	return nil
}

// translateMember reads a classic member's profile, and what it says it owns,
// out of its subscription.
func translateMember(m *classic.Member, encoded []byte, metadata view.Metadata) (profile, claim, error) {
	subscription, ok := classic.ReadSubscription(encoded)
	if !ok {
		return profile{}, nil, protocol.Errorf(kerr.InconsistentGroupProtocol, "the member's metadata is not a consumer's subscription")
	}
	owned := claim{}
	for _, topic := range subscription.OwnedPartitions {
		owned = appendNamed(owned, metadata, topic.Topic, topic.Partitions)
	}
	if sameText(subscription.Rack, new("")) {
		subscription.Rack = nil
	}
	return profile{
		instanceID: m.InstanceID, rackID: subscription.Rack, clientID: m.ClientID, clientHost: m.ClientHost,
		topics: sortedNames(subscription.Topics), rebalanceTimeoutMs: m.RebalanceTimeoutMs,
		classic: &classicProfile{sessionTimeoutMs: m.SessionTimeoutMs, protocols: m.Protocols},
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
	p := policy(g.broker)
	return len(members) > 0 && len(members) <= setting.GroupMaxSize.Get(g.broker.Settings()) && (p == "downgrade" || p == "bidirectional")
}

// classicSnapshot returns a stable classic group of members, each with its target.
func (g *Group) classicSnapshot(members map[string]*member) *classic.Snapshot {
	snapshot := &classic.Snapshot{ProtocolType: classic.ConsumerProtocol, Generation: g.epoch, StateSinceMs: time.Now().UnixMilli()}
	metadata := g.broker.Metadata()
	for _, id := range slices.Sorted(maps.Keys(members)) {
		m := members[id]
		snapshot.Leader = cmp.Or(snapshot.Leader, id)
		snapshot.Members = append(snapshot.Members, classic.Member{
			ID: id, InstanceID: m.instanceID, ClientID: m.clientID, ClientHost: m.clientHost,
			SessionTimeoutMs: m.classic.sessionTimeoutMs, RebalanceTimeoutMs: m.rebalanceTimeoutMs, Protocols: m.classic.protocols,
			Assignment: encodeClassicAssignment(g.targets[id], m.classic.protocols[0].Metadata, metadata),
		})
	}
	snapshot.Protocol = snapshot.ElectProtocol()
	return snapshot
}
