package coordinator

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/consumer"
	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/view"
)

// ConsumerGroupHeartbeat joins, keeps alive or removes a member of a KIP-848
// group. It waits for the log only if that group has a write in flight.
func (c *Coordinator) ConsumerGroupHeartbeat(ctx context.Context, client view.Client, request *kmsg.ConsumerGroupHeartbeatRequest) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
	if err := consumer.CheckHeartbeat(request, c.broker.Settings()); err != nil {
		return nil, err
	}
	var answer consumer.Answer
	_, err := c.beginOnGroup(ctx, request.Group, func(state *groups.State) error {
		group, err := state.ConsumerFor(request)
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
	return answer.Response, nil
}

// DescribeConsumerGroup describes a KIP-848 group. One of another protocol is GROUP_ID_NOT_FOUND.
func (c *Coordinator) DescribeConsumerGroup(ctx context.Context, id string) (described kmsg.ConsumerGroupDescribeResponseGroup, err error) {
	if id == "" {
		return described, errNoGroupID
	}
	return onGroup(ctx, c, id, func(state *groups.State) (kmsg.ConsumerGroupDescribeResponseGroup, error) {
		group, err := state.Consumer(id)
		if err != nil {
			return described, err
		}
		return group.Describe(), nil
	})
}
