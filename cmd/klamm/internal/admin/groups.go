// Package admin asks a Kafka cluster about groups and offsets, for klamm's own
// commands and for the stand-ins alike. It prints nothing.
package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Group is a classic, consumer or share group, seen the same way.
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

// IsShare reports whether a group is a share group, whose offsets have requests of their own.
func IsShare(listed kadm.ListedGroup) bool { return strings.EqualFold(listed.GroupType, "share") }

// HasMembers reports whether a group is in use. The zero value, for one that does not exist, is not.
func HasMembers(listed kadm.ListedGroup) bool {
	return listed.State != "" && listed.State != "Empty" && listed.State != "Dead"
}

// DescribeGroup asks about a group with the request that suits its type.
func DescribeGroup(ctx context.Context, client *kadm.Client, listed kadm.ListedGroup) (Group, error) {
	group := Group{ListedGroup: listed}
	switch strings.ToLower(listed.GroupType) {
	case "consumer":
		all, err := client.DescribeConsumerGroups(ctx, listed.Group)
		d := all[listed.Group]
		group.Broker, group.State, group.Assignor = d.Coordinator, d.State, d.AssignorName
		for _, m := range d.Members {
			group.Members = append(group.Members, Member{m.MemberID, m.ClientHost, m.ClientID, m.InstanceID, m.Assignment})
		}
		return group, errors.Join(err, d.Err)
	case "share":
		all, err := client.DescribeShareGroups(ctx, listed.Group)
		d := all[listed.Group]
		group.Broker, group.State, group.Assignor = d.Coordinator, d.GroupState, d.Assignor
		for _, m := range d.Members {
			group.Members = append(group.Members, Member{m.MemberID, m.ClientHost, m.ClientID, nil, m.Assignment})
		}
		return group, errors.Join(err, d.Err)
	case "streams":
		return group, nil // kadm cannot describe one; its offsets are the ordinary kind
	}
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
	if IsShare(listed) {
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
	fetched.Each(func(offset kadm.OffsetResponse) {
		if offset.Err == nil && offset.At >= 0 {
			offsets.Add(offset.Offset)
		}
	})
	return offsets, err
}

// Place is where a group stands in one partition. What is not known is nil.
type Place struct {
	Topic               string
	Partition           int32
	Committed, End, Lag *int64
	// Owner is the zero Member if there is none.
	Owner Member
}

// Places returns, in order, the partitions that a group has committed or been assigned.
func (g Group) Places(ctx context.Context, client *kadm.Client) (places []Place, err error) {
	committed, err := Committed(ctx, client, g.ListedGroup)
	if err != nil {
		return nil, err
	}
	partitions := committed.TopicsSet()
	for _, m := range g.Members {
		m.Assigned.Each(func(topic string, partition int32) { partitions.Add(topic, partition) })
	}
	if len(partitions) == 0 {
		return nil, nil
	}
	ends, err := client.ListEndOffsets(ctx, partitions.Topics()...)
	if _, partial := errors.AsType[*kadm.ShardErrors](err); err != nil && (!partial || len(ends) == 0) {
		return nil, err
	}
	for _, topic := range partitions.Sorted() {
		for _, partition := range topic.Partitions {
			place := Place{Topic: topic.Topic, Partition: partition}
			if end, ok := ends.Lookup(topic.Topic, partition); ok && end.Err == nil {
				place.End = &end.Offset
			}
			if commit, ok := committed.Lookup(topic.Topic, partition); ok {
				place.Committed = &commit.At
			}
			if place.End != nil && place.Committed != nil {
				place.Lag = new(*place.End - *place.Committed)
			}
			if at := slices.IndexFunc(g.Members, func(m Member) bool { return m.Assigned.Lookup(topic.Topic, partition) }); at >= 0 {
				place.Owner = g.Members[at]
			}
			places = append(places, place)
		}
	}
	return places, nil
}
