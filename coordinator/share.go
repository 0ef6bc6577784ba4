package coordinator

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/share"
	"github.com/klamm/klamm/coordinator/view"
)

// shareStatePatience is how long a heartbeat waits for new partitions to get
// their state, so that the next one can assign them.
const shareStatePatience = 3 * time.Second

// ShareGroupHeartbeat joins, keeps alive or removes a member of a share group.
func (c *Coordinator) ShareGroupHeartbeat(ctx context.Context, client view.Client, request *kmsg.ShareGroupHeartbeatRequest) (*kmsg.ShareGroupHeartbeatResponse, error) {
	if err := share.CheckHeartbeat(request); err != nil {
		return nil, err
	}
	id := request.GroupID
	var answer share.Answer
	_, err := c.beginOnGroup(ctx, id, func(state *groups.State) error {
		find := state.Share
		if request.MemberEpoch == modern.JoinEpoch {
			find = state.ShareOrNew
		}
		group, err := find(id)
		if err == nil {
			answer, err = group.MemberHeartbeat(client, request)
		}
		return err
	})
	if err == nil {
		err = answer.Wait(ctx)
	}
	if err != nil {
		return nil, err
	}
	if answer.LacksState {
		patient, cancel := context.WithTimeout(ctx, shareStatePatience)
		defer cancel()
		// What fails is left out of the assignment, and tried again at the next heartbeat.
		_, _, _ = c.changeShareState(patient, id, (*groups.State).Share, (*share.Group).PlanSubscribed)
	}
	return answer.Response, nil
}

// DescribeShareGroup describes a share group. One of another protocol is GROUP_ID_NOT_FOUND.
func (c *Coordinator) DescribeShareGroup(ctx context.Context, id string) (kmsg.ShareGroupDescribeResponseGroup, error) {
	return onShareGroup(ctx, c, id, (*groups.State).Share, func(group *share.Group) (kmsg.ShareGroupDescribeResponseGroup, error) {
		return group.Describe(), nil
	})
}

type shareGroupFinder func(*groups.State, string) (*share.Group, error)

func onShareGroup[T any](ctx context.Context, c *Coordinator, id string, find shareGroupFinder, operation func(*share.Group) (T, error)) (none T, err error) {
	if id == "" {
		return none, errNoGroupID
	}
	return onGroup(ctx, c, id, func(state *groups.State) (T, error) {
		group, err := find(state, id)
		if err != nil {
			return none, err
		}
		return operation(group)
	})
}
