// Package admin administers a Kafka cluster through a client: groups, offsets, ACLs, users, quotas and
// transactions. Klamm's commands, the stand-ins and the HTTP API share it. It prints nothing.
package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/protocol"
)

// Group is a classic, consumer, share or streams group, seen the same way.
type Group struct {
	kadm.ListedGroup
	Broker   kadm.BrokerDetail
	Assignor string
	Members  []Member
}

// Member is one member of a group.
type Member struct {
	ID, Host, ClientID string
	InstanceID         *string
	Assigned           kadm.TopicsSet
}

// TypeOf returns a group's type. One that does not exist yet becomes a classic one by its first commit.
func TypeOf(listed kadm.ListedGroup) protocol.GroupType {
	return protocol.ListedGroupType(listed.GroupType)
}

// HasMembers reports whether a group is in use. The zero value, for one that does not exist, is not.
func HasMembers(listed kadm.ListedGroup) bool {
	return listed.State != "" && listed.State != "Empty" && listed.State != "Dead"
}

// ListGroups returns the groups that could be listed, and an error if there may be more.
// No broker lists, or misses, the groups in an offline partition of the offsets topic.
func ListGroups(ctx context.Context, client *kadm.Client) (kadm.ListedGroups, error) {
	listed, err := client.ListGroups(ctx)
	// The topic may not exist yet, and ACLs may hide it.
	offsetsTopic, _ := Topic(ctx, client, protocol.ConsumerOffsetsTopic)
	var failures []error
	for _, partition := range offsetsTopic.Partitions.Sorted() {
		if partition.Leader < 0 {
			failures = append(failures, offline(partition))
		}
	}
	if len(failures) > 0 {
		err = errors.Join(err, fmt.Errorf("some groups may be missing:\n%w", JoinFirst(failures)))
	}
	return listed, err
}

// DescribeGroup asks about a group with the request that suits its type.
func DescribeGroup(ctx context.Context, connection *kgo.Client, listed kadm.ListedGroup) (Group, error) {
	client, group := kadm.NewClient(connection), Group{ListedGroup: listed}
	switch TypeOf(listed) {
	case protocol.ClassicGroup:
		return describeClassicGroup(ctx, client, listed)
	case protocol.ConsumerGroup:
		all, err := client.DescribeConsumerGroups(ctx, listed.Group)
		d := all[listed.Group]
		group.Broker, group.State, group.Assignor = d.Coordinator, d.State, d.AssignorName
		for _, m := range d.Members {
			group.Members = append(group.Members, Member{m.MemberID, m.ClientHost, m.ClientID, m.InstanceID, m.Assignment})
		}
		return group, errors.Join(err, d.Err)
	case protocol.ShareGroup:
		all, err := client.DescribeShareGroups(ctx, listed.Group)
		d := all[listed.Group]
		group.Broker, group.State, group.Assignor = d.Coordinator, d.GroupState, d.Assignor
		for _, m := range d.Members {
			group.Members = append(group.Members, Member{m.MemberID, m.ClientHost, m.ClientID, nil, m.Assignment})
		}
		return group, errors.Join(err, d.Err)
	case protocol.StreamsGroup:
		return describeStreamsGroup(ctx, connection, listed)
	default:
		return group, TypeOf(listed).Unsupported()
	}
}

func describeClassicGroup(ctx context.Context, client *kadm.Client, listed kadm.ListedGroup) (Group, error) {
	group := Group{ListedGroup: listed}
	all, err := client.DescribeGroups(ctx, listed.Group)
	d := all[listed.Group]
	group.Broker, group.State, group.Assignor = d.Coordinator, d.State, d.Protocol
	for _, m := range d.Members {
		var assigned kadm.TopicsSet
		if assignment, ok := m.Assigned.AsConsumer(); ok {
			for _, topic := range assignment.Topics {
				assigned.Add(topic.Topic, topic.Partitions...)
			}
		}
		group.Members = append(group.Members, Member{m.MemberID, m.ClientHost, m.ClientID, m.InstanceID, assigned})
	}
	return group, errors.Join(err, d.Err)
}

// Committed returns a group's offsets; of a share group, its start offsets.
func Committed(ctx context.Context, client *kadm.Client, listed kadm.ListedGroup) (offsets kadm.Offsets, err error) {
	if TypeOf(listed) == protocol.ShareGroup {
		all, err := client.DescribeShareGroupOffsets(ctx, listed.Group)
		for topic, partitions := range all[listed.Group].Offsets {
			for partition, offset := range partitions {
				if err = errors.Join(err, offset.Err); offset.StartOffset >= 0 {
					offsets.AddOffset(topic, partition, offset.StartOffset, -1)
				}
			}
		}
		return offsets, errors.Join(err, all[listed.Group].Err)
	}
	fetched, err := client.FetchOffsets(ctx, listed.Group)
	// A cluster's first group makes Kafka create the offsets topic, which can outlast the client's own retries.
	for errors.Is(err, kerr.CoordinatorNotAvailable) && Pause(ctx) {
		again, failure := client.FetchOffsets(ctx, listed.Group)
		if ctx.Err() == nil {
			fetched, err = again, failure
		}
	}
	var failures []error
	for _, offset := range fetched.Sorted() {
		switch {
		case isGone(offset.Err):
		case offset.Err != nil:
			failures = append(failures, fmt.Errorf("the commit in partition %s-%d: %w", offset.Topic, offset.Partition, offset.Err))
		case offset.At >= 0:
			offsets.Add(offset.Offset)
		}
	}
	return offsets, errors.Join(err, JoinFirst(failures))
}

// isGone reports whether an error is that of a deleted topic, which a group may name for a moment longer.
func isGone(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}

// Place is where a group stands in one partition. What is not known is nil.
type Place struct {
	Topic          string
	Partition      int32
	Committed, End *int64
	// Owner is the zero Member if there is none.
	Owner Member

	log *Log
}

// Places returns, in order, the partitions that a group has committed or been assigned.
// An error for some of them comes with all of them.
func (g Group) Places(ctx context.Context, client *kgo.Client) (places []Place, err error) {
	committed, err := Committed(ctx, kadm.NewClient(client), g.ListedGroup)
	if err != nil {
		return nil, err
	}
	partitions := committed.TopicsSet()
	for _, m := range g.Members {
		m.Assigned.Each(func(topic string, partition int32) { partitions.Add(topic, partition) })
	}
	var failures []error
	for _, log := range DescribeLogs(ctx, client, partitions).Sorted() {
		place := Place{Topic: log.Name.Topic, Partition: log.Name.Partition, log: log}
		if log.Err == nil {
			place.End = &log.HighWatermark
		} else if !isGone(log.Err) {
			failures = append(failures, log.Err)
		}
		if commit, ok := committed.Lookup(place.Topic, place.Partition); ok {
			place.Committed = &commit.At
		}
		if at := slices.IndexFunc(g.Members, func(m Member) bool { return m.Assigned.Lookup(place.Topic, place.Partition) }); at >= 0 {
			place.Owner = g.Members[at]
		}
		places = append(places, place)
	}
	return places, JoinFirst(failures)
}
