package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// These bound what a source's coordinators are asked at once.
const (
	groupsPerRequest  = 200
	offsetsPerRequest = 100_000
)

// position is a committed offset.
type position struct {
	offset   int64
	metadata string
}

// unstable stands for an offset that an open transaction may change, and deleted for one that is to go.
const (
	deleted  = -1
	unstable = -2
)

type offsetsByGroup map[string]map[protocol.TopicPartition]position

func (o offsetsByGroup) put(group string, at protocol.TopicPartition, p position) {
	if o[group] == nil {
		o[group] = map[protocol.TopicPartition]position{}
	}
	o[group][at] = p
}

// sourceGroups is what a source has said of its groups.
type sourceGroups struct {
	// offsets has an entry for each group whose coordinator has answered, even if it has no offsets.
	offsets offsetsByGroup
	// active says, of each group that is listed, whether it has members.
	active map[string]bool
	// denied lists the groups that the mirror may no longer describe.
	denied []string
}

// groups reads the stable offsets of the source's groups, and of those that had some before: in the
// named topics, or without any in all. With an error it returns what it could read.
func (r *remote) groups(ctx context.Context, earlier offsetsByGroup, named ...*metadata.Topic) (sourceGroups, error) {
	found := sourceGroups{offsets: offsetsByGroup{}, active: map[string]bool{}}
	byCoordinator, failure := r.listGroups(ctx, found.active)
	var unlisted []string
	for group := range earlier {
		if _, listed := found.active[group]; !listed {
			unlisted = append(unlisted, group)
		}
	}
	// After a failure, a group that is not listed may only be on the broker that has not answered.
	for batch := range slices.Chunk(unlisted, groupsPerRequest) {
		if failure == nil {
			failure = r.findCoordinators(ctx, batch, byCoordinator, &found)
		}
	}
	for brokerID, groups := range byCoordinator {
		failure = cmp.Or(failure, r.fetchOffsets(ctx, brokerID, groups, named, &found))
	}
	if failure != nil {
		return found, fmt.Errorf("reading the source's groups: %w", failure)
	}
	return found, nil
}

// listGroups returns the groups by coordinator, and enters each in active.
func (r *remote) listGroups(ctx context.Context, active map[string]bool) (byCoordinator map[int32][]string, failure error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	byCoordinator = map[int32][]string{}
	for _, shard := range r.client.RequestSharded(ctx, kmsg.NewPtrListGroupsRequest()) {
		if shard.Err != nil {
			failure = explain(shard.Err)
			continue
		}
		listing := shard.Resp.(*kmsg.ListGroupsResponse)
		failure = cmp.Or(failure, kerr.ErrorForCode(listing.ErrorCode))
		for _, group := range listing.Groups {
			if group.GroupType != "share" {
				byCoordinator[shard.Meta.NodeID] = append(byCoordinator[shard.Meta.NodeID], group.Group)
				active[group.Group] = !slices.Contains([]string{"", "Empty", "Dead"}, group.GroupState)
			}
		}
	}
	return byCoordinator, failure
}

func (r *remote) findCoordinators(ctx context.Context, groups []string, byCoordinator map[int32][]string, found *sourceGroups) error {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKeys = groups
	parts, failure := askAll[*kmsg.FindCoordinatorResponse](ctx, r, request)
	for _, part := range parts {
		for _, coordinator := range part.Coordinators {
			switch err := kerr.ErrorForCode(coordinator.ErrorCode); {
			case err == nil:
				byCoordinator[coordinator.NodeID] = append(byCoordinator[coordinator.NodeID], coordinator.Key)
			case errors.Is(err, kerr.GroupAuthorizationFailed):
				found.denied = append(found.denied, coordinator.Key)
			default:
				failure = err
			}
		}
	}
	return failure
}

// fetchOffsets asks the coordinator itself. Left to find it, franz-go would go on asking one that refuses connections.
func (r *remote) fetchOffsets(ctx context.Context, brokerID int32, groups []string, named []*metadata.Topic, found *sourceGroups) (failure error) {
	var asked []kmsg.OffsetFetchRequestGroupTopic
	var askedBeforeV8 []kmsg.OffsetFetchRequestTopic
	partitions := 1
	for _, topic := range named {
		asked = append(asked, kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Name, Partitions: indexes(topic)})
		askedBeforeV8 = append(askedBeforeV8, kmsg.OffsetFetchRequestTopic{Topic: topic.Name, Partitions: indexes(topic)})
		partitions += len(topic.Partitions)
	}
	for len(groups) > 0 {
		batch := groups[:min(len(groups), groupsPerRequest, 1+offsetsPerRequest/partitions)]
		request := kmsg.NewPtrOffsetFetchRequest()
		request.RequireStable, request.Group, request.Topics = true, batch[0], askedBeforeV8
		for _, name := range batch {
			group := kmsg.NewOffsetFetchRequestGroup()
			group.Group, group.Topics = name, asked
			request.Groups = append(request.Groups, group)
		}
		response, err := ask[*kmsg.OffsetFetchResponse](ctx, r.client.Broker(int(brokerID)), request)
		if err != nil {
			return err
		}
		if response.Version < 8 { // which answers for one group
			batch, response.Groups = batch[:1], []kmsg.OffsetFetchResponseGroup{asGroup(batch[0], response)}
		}
		for _, group := range response.Groups {
			failure = cmp.Or(failure, found.take(r, group))
		}
		groups = groups[len(batch):]
	}
	return failure
}

func asGroup(name string, response *kmsg.OffsetFetchResponse) kmsg.OffsetFetchResponseGroup {
	group := kmsg.OffsetFetchResponseGroup{Group: name, ErrorCode: response.ErrorCode}
	for _, topic := range response.Topics {
		converted := kmsg.OffsetFetchResponseGroupTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			converted.Partitions = append(converted.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(p))
		}
		group.Topics = append(group.Topics, converted)
	}
	return group
}

func (g *sourceGroups) take(r *remote, group kmsg.OffsetFetchResponseGroup) error {
	switch err := kerr.ErrorForCode(group.ErrorCode); {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		g.denied = append(g.denied, group.Group)
		return nil
	case err != nil && !errors.Is(err, kerr.GroupIDNotFound):
		return err
	}
	positions := map[protocol.TopicPartition]position{}
	for _, topic := range group.Topics {
		if !r.selects(topic.Topic) {
			continue
		}
		for _, p := range topic.Partitions {
			switch at := (protocol.TopicPartition{Topic: topic.Topic, Partition: p.Partition}); {
			case p.ErrorCode == kerr.UnstableOffsetCommit.Code:
				positions[at] = position{offset: unstable}
			case p.ErrorCode != 0:
				return kerr.ErrorForCode(p.ErrorCode)
			case p.Offset >= 0:
				positions[at] = position{p.Offset, *cmp.Or(p.Metadata, new(""))}
			}
		}
	}
	g.offsets[group.Group] = positions
	return nil
}
