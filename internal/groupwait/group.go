package groupwait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

const stable = "Stable"

// group is a classic, consumer, share or streams group, seen the same way.
type group struct {
	// state is empty if there is no such group.
	state   string
	members int
	// otherProtocol is set for a classic group whose members are not consumers, such as those of Kafka Connect.
	otherProtocol string
	// subscribed includes the topics that are assigned, and patterns holds regular expressions.
	subscribed, patterns map[string]bool
	// owners has a member id for each assigned partition, and assigned the reverse.
	owners   map[protocol.TopicPartition]string
	assigned map[string][]protocol.TopicPartition
}

func newGroup() *group {
	return &group{
		subscribed: map[string]bool{}, patterns: map[string]bool{},
		owners: map[protocol.TopicPartition]string{}, assigned: map[string][]protocol.TopicPartition{},
	}
}

func (g *group) subscribe(topics ...string) {
	for _, topic := range topics {
		g.subscribed[topic] = true
	}
}

func (g *group) assign(member, topic string, partitions []int32) {
	g.subscribe(topic)
	for _, index := range partitions {
		name := protocol.TopicPartition{Topic: topic, Partition: index}
		g.owners[name], g.assigned[member] = member, append(g.assigned[member], name)
	}
}

// describe finds the coordinator and the group's type, where the last look has not left them.
func (w *waiter) describe(ctx context.Context) (g *group, err error) {
	if w.coordinator == AnyBroker {
		if err := w.findCoordinator(ctx); err != nil {
			return nil, fmt.Errorf("finding the group's coordinator: %w", err)
		}
	}
	if w.groupType == "" {
		if err := w.findType(ctx); err != nil {
			return nil, err
		}
	}
	switch g = newGroup(); w.groupType {
	case "", protocol.ClassicGroup: // for a group that is not listed, this tells whether the coordinator has moved
		err = w.describeClassic(ctx, g)
	case protocol.ConsumerGroup:
		err = w.describeConsumer(ctx, g)
	case protocol.ShareGroup:
		err = w.describeShare(ctx, g)
	case protocol.StreamsGroup:
		err = w.describeStreams(ctx, g)
	default:
		return nil, protocol.Errorf(kerr.InconsistentGroupProtocol, "%s", w.groupType.Unsupported().Error())
	}
	// The group may be gone, or have changed its type.
	if errors.Is(err, kerr.GroupIDNotFound) || err == nil && (g.state == "Dead" || w.groupType == "") {
		w.groupType = ""
		return newGroup(), nil
	}
	return g, err
}

func (w *waiter) findCoordinator(ctx context.Context) error {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKey = w.Group
	response, err := ask[*kmsg.FindCoordinatorResponse](ctx, w, AnyBroker, 3, request)
	if err != nil {
		return err
	}
	w.coordinator = response.NodeID
	return kerr.ErrorForCode(response.ErrorCode)
}

func (w *waiter) findType(ctx context.Context) error {
	response, err := ask[*kmsg.ListGroupsResponse](ctx, w, w.coordinator, 5, kmsg.NewPtrListGroupsRequest())
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(response.Groups, func(g kmsg.ListGroupsResponseGroup) bool { return g.Group == w.Group }); at >= 0 {
		w.groupType = protocol.ListedGroupType(response.Groups[at].GroupType)
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func (w *waiter) describeClassic(ctx context.Context, g *group) error {
	response, err := ask[*kmsg.DescribeGroupsResponse](ctx, w, w.coordinator, 5, &kmsg.DescribeGroupsRequest{Groups: []string{w.Group}})
	if err != nil || len(response.Groups) != 1 {
		return cmp.Or(err, errLeftOut)
	}
	described := response.Groups[0]
	g.state, g.members = described.State, len(described.Members)
	if g.members > 0 && described.ProtocolType != "consumer" {
		g.otherProtocol = described.ProtocolType
		return nil
	}
	for _, m := range described.Members {
		// Both are empty during a rebalance, and the assignment may be for a member with nothing to read.
		var subscription kmsg.ConsumerMemberMetadata
		_ = subscription.ReadFrom(m.ProtocolMetadata) // the topics come first, whatever a client puts after them
		g.subscribe(subscription.Topics...)
		var assignment kmsg.ConsumerMemberAssignment
		if assignment.ReadFrom(m.MemberAssignment) == nil {
			for _, topic := range assignment.Topics {
				g.assign(m.MemberID, topic.Topic, topic.Partitions)
			}
		}
	}
	return kerr.ErrorForCode(described.ErrorCode)
}

func (w *waiter) describeConsumer(ctx context.Context, g *group) error {
	response, err := ask[*kmsg.ConsumerGroupDescribeResponse](ctx, w, w.coordinator, 0, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{w.Group}})
	if err != nil || len(response.Groups) != 1 {
		return cmp.Or(err, errLeftOut)
	}
	described := response.Groups[0]
	g.state, g.members = described.State, len(described.Members)
	for _, m := range described.Members {
		g.subscribe(m.SubscribedTopics...)
		if pattern := m.SubscribedTopicRegex; pattern != nil && *pattern != "" {
			g.patterns[*pattern] = true
		}
		for _, topic := range m.Assignment.TopicPartitions {
			g.assign(m.MemberID, topic.Topic, topic.Partitions)
		}
	}
	return kerr.ErrorForCode(described.ErrorCode)
}

func (w *waiter) describeShare(ctx context.Context, g *group) error {
	response, err := ask[*kmsg.ShareGroupDescribeResponse](ctx, w, w.coordinator, 1, &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{w.Group}})
	if err != nil || len(response.Groups) != 1 {
		return cmp.Or(err, errLeftOut)
	}
	described := response.Groups[0]
	g.state, g.members = described.GroupState, len(described.Members)
	for _, m := range described.Members {
		// A share group calls itself stable whenever it has members.
		if m.MemberEpoch != described.GroupEpoch {
			g.state = "Reconciling"
		}
		g.subscribe(m.SubscribedTopicNames...)
		for _, topic := range m.Assignment.TopicPartitions {
			g.assign(m.MemberID, topic.Topic, topic.Partitions)
		}
	}
	return kerr.ErrorForCode(described.ErrorCode)
}

func (w *waiter) describeStreams(ctx context.Context, g *group) error {
	response, err := ask[*kmsg.StreamsGroupDescribeResponse](ctx, w, w.coordinator, 0, &kmsg.StreamsGroupDescribeRequest{Groups: []string{w.Group}})
	if err != nil || len(response.Groups) != 1 {
		return cmp.Or(err, errLeftOut)
	}
	described := response.Groups[0]
	g.state, g.members = described.State, len(described.Members)
	sources := protocol.StreamsInputs(&described)
	for _, topics := range sources {
		g.subscribe(topics...)
	}
	for _, m := range described.Members {
		for _, tasks := range m.Assignment.ActiveTasks {
			for _, topic := range sources[tasks.SubtopologyID] {
				g.assign(m.MemberID, topic, tasks.Partitions)
			}
		}
	}
	return kerr.ErrorForCode(described.ErrorCode)
}

// offsets holds an offset for each of some partitions.
type offsets map[protocol.TopicPartition]int64

func (o offsets) has(name protocol.TopicPartition) bool {
	_, ok := o[name]
	return ok
}

func (o offsets) equal(other offsets) bool { return maps.Equal(o, other) }

// commits returns the group's offsets, of a share group its start offsets. Those in
// a transaction show only once it has committed.
func (w *waiter) commits(ctx context.Context) (offsets, error) {
	found, failure := offsets{}, error(nil)
	add := func(topic string, index int32, offset int64, code int16) {
		if err := kerr.ErrorForCode(code); err != nil && !isGone(err) {
			failure = err
		} else if err == nil && offset >= 0 {
			found[protocol.TopicPartition{Topic: topic, Partition: index}] = offset
		}
	}
	if w.groupType == protocol.ShareGroup {
		request := &kmsg.DescribeShareGroupOffsetsRequest{Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: w.Group}}}
		response, err := ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, w, w.coordinator, 0, request)
		if err != nil || len(response.Groups) != 1 {
			return nil, cmp.Or(err, errLeftOut)
		}
		for _, topic := range response.Groups[0].Topics {
			for _, p := range topic.Partitions {
				add(topic.Topic, p.Partition, p.StartOffset, p.ErrorCode)
			}
		}
		return found, cmp.Or(kerr.ErrorForCode(response.Groups[0].ErrorCode), failure)
	}
	response, err := ask[*kmsg.OffsetFetchResponse](ctx, w, w.coordinator, 7, &kmsg.OffsetFetchRequest{Group: w.Group})
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			add(topic.Topic, p.Partition, p.Offset, p.ErrorCode)
		}
	}
	return found, cmp.Or(kerr.ErrorForCode(response.ErrorCode), failure)
}
