package coordinator

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/internal/streams"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// StreamsGroupHeartbeat joins, keeps alive or removes a member of a streams group. For a member that
// joins, and while some are missing, it also returns by name the internal topics that the topology
// needs. Creating them is up to the caller, who must not change the map.
func (c *Coordinator) StreamsGroupHeartbeat(ctx context.Context, client view.Client, request *kmsg.StreamsGroupHeartbeatRequest) (*kmsg.StreamsGroupHeartbeatResponse, map[string]kmsg.TopicInfo, error) {
	if err := streams.CheckHeartbeat(request); err != nil {
		return nil, nil, err
	}
	var answer streams.Answer
	_, err := c.beginOnGroup(ctx, request.Group, func(state *groups.State) error {
		group, err := state.StreamsFor(request)
		if err == nil {
			answer, err = group.MemberHeartbeat(client, request)
		}
		return err
	})
	if err == nil {
		err = answer.Commit.Wait(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	return answer.Response, answer.InternalTopics, nil
}

// DescribeStreamsGroup describes a streams group, if asked with its topology's description.
// A group of another protocol is GROUP_ID_NOT_FOUND.
func (c *Coordinator) DescribeStreamsGroup(ctx context.Context, id string, withDescription bool) (none kmsg.StreamsGroupDescribeResponseGroup, err error) {
	if id == "" {
		return none, errNoGroupID
	}
	return onGroup(ctx, c, id, func(state *groups.State) (kmsg.StreamsGroupDescribeResponseGroup, error) {
		group, err := state.Streams(id)
		if err != nil {
			return none, err
		}
		return group.Describe(withDescription), nil
	})
}

// StreamsObstacle returns what keeps a streams group's tasks from running, or nil.
func (c *Coordinator) StreamsObstacle(ctx context.Context, id string) (*protocol.StreamsObstacle, error) {
	return onGroup(ctx, c, id, func(state *groups.State) (*protocol.StreamsObstacle, error) {
		group, err := state.Streams(id)
		if err != nil {
			return nil, err
		}
		return group.Obstacle(), nil
	})
}

// UpdateStreamsTopologyDescription keeps what a member says its topology looks like.
func (c *Coordinator) UpdateStreamsTopologyDescription(ctx context.Context, request *kmsg.StreamsGroupTopologyDescriptionUpdateRequest) error {
	if err := streams.CheckDescriptionUpdate(request, c.broker.Settings()); err != nil {
		return err
	}
	_, err := c.beginOnGroup(ctx, request.Group, func(state *groups.State) error {
		group, err := state.Streams(request.Group)
		if err != nil {
			return err
		}
		return group.UpdateDescription(request)
	})
	return err
}
