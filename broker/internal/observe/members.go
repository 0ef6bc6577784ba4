package observe

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// describe adds a group's members, whatever its protocol.
func (o *Observer) describe(ctx context.Context, group *Group) error {
	switch group.Type {
	case protocol.ClassicGroup:
		return o.describeClassicGroup(ctx, group)
	case protocol.ConsumerGroup:
		return o.describeConsumerGroup(ctx, group)
	case protocol.ShareGroup:
		return o.describeShareGroup(ctx, group)
	case protocol.StreamsGroup:
		return o.describeStreamsGroup(ctx, group)
	default:
		return group.Type.Unsupported()
	}
}

func (o *Observer) describeClassicGroup(ctx context.Context, group *Group) error {
	described, err := o.options.Coordinator.DescribeGroup(ctx, group.ID)
	if described.ProtocolType != "consumer" {
		// Its assignments are not partitions.
		group.ProtocolType = described.ProtocolType
	}
	for _, m := range described.Members {
		member := newMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
		var assignment kmsg.ConsumerMemberAssignment
		if described.ProtocolType == "consumer" && assignment.ReadFrom(m.MemberAssignment) == nil {
			for _, topic := range assignment.Topics {
				member.assign(topic.Topic, topic.Partitions)
			}
		}
		group.Members = append(group.Members, member)
	}
	return err
}

func (o *Observer) describeConsumerGroup(ctx context.Context, group *Group) error {
	described, err := o.options.Coordinator.DescribeConsumerGroup(ctx, group.ID)
	for _, m := range described.Members {
		member := newMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
		for _, topic := range m.Assignment.TopicPartitions {
			member.assign(topic.Topic, topic.Partitions)
		}
		group.Members = append(group.Members, member)
	}
	return err
}

func (o *Observer) describeShareGroup(ctx context.Context, group *Group) error {
	described, err := o.options.Coordinator.DescribeShareGroup(ctx, group.ID)
	for _, m := range described.Members {
		member := newMember(m.MemberID, nil, m.ClientID, m.ClientHost)
		for _, topic := range m.Assignment.TopicPartitions {
			member.assign(topic.Topic, topic.Partitions)
		}
		group.Members = append(group.Members, member)
	}
	return err
}

// describeStreamsGroup takes a member to be assigned the partitions that its active tasks read.
func (o *Observer) describeStreamsGroup(ctx context.Context, group *Group) error {
	described, err := o.options.Coordinator.DescribeStreamsGroup(ctx, group.ID, false)
	if err == nil {
		group.Obstacle, err = o.options.Coordinator.StreamsObstacle(ctx, group.ID)
	}
	inputs, image := protocol.StreamsInputs(&described), o.options.Replicas.Image()
	for _, m := range described.Members {
		member := newMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
		member.Standby = len(m.Assignment.StandbyTasks)+len(m.Assignment.WarmupTasks) > 0
		for _, tasks := range m.Assignment.ActiveTasks {
			for _, name := range inputs[tasks.SubtopologyID] {
				if topic := image.Topic(name); topic != nil {
					existing, _ := slices.BinarySearch(tasks.Partitions, int32(len(topic.Partitions)))
					member.assign(name, tasks.Partitions[:existing])
				}
			}
		}
		group.Members = append(group.Members, member)
	}
	return err
}

func newMember(id string, instanceID *string, clientID, host string) Member {
	member := Member{ID: id, ClientID: clientID, Host: strings.TrimPrefix(host, "/")}
	if address, err := netip.ParseAddr(member.Host); err == nil {
		// A group writes an IPv6 address as Java does, and a reader as Go does.
		member.Host = address.String()
	}
	if instanceID != nil {
		member.InstanceID = *instanceID
	}
	return member
}

func (m *Member) assign(topic string, partitions []int32) {
	for _, partition := range partitions {
		m.Assigned = append(m.Assigned, protocol.TopicPartition{Topic: topic, Partition: partition})
	}
}
