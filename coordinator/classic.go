package coordinator

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

var errNoGroupID = protocol.Errorf(kerr.InvalidGroupID, "the group id is empty")

// JoinGroup returns when the rebalance has admitted the member. What the group
// itself has to say is in the response; an error is about the request or the coordinator.
// It empties the request's protocols before it waits, as SyncGroup does the assignments.
func (c *Coordinator) JoinGroup(ctx context.Context, client view.Client, request *kmsg.JoinGroupRequest) (*kmsg.JoinGroupResponse, error) {
	if err := c.checkJoin(request); err != nil {
		return nil, err
	}
	if request.Version == 0 { // it has one timeout for both
		request.RebalanceTimeoutMillis = request.SessionTimeoutMillis
	}
	var reply *classic.JoinReply
	_, err := c.beginOnGroup(ctx, request.Group, func(state *groups.State) (err error) {
		reply, err = state.Join(client, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	request.Protocols = nil
	releaseBody(ctx)
	return reply.Wait(ctx)
}

// releaseBody tells a caller whose context has the method that the group has
// copied what it keeps, so that the request's bytes need not last through the wait.
func releaseBody(ctx context.Context) {
	if caller, ok := ctx.(interface{ ReleaseBody() }); ok {
		caller.ReleaseBody()
	}
}

func (c *Coordinator) checkJoin(request *kmsg.JoinGroupRequest) error {
	if request.Group == "" {
		return errNoGroupID
	}
	settings := c.broker.Settings()
	least, most := setting.GroupMinSessionTimeoutMs.Get(settings), setting.GroupMaxSessionTimeoutMs.Get(settings)
	if timeoutMs := int(request.SessionTimeoutMillis); timeoutMs < least || timeoutMs > most {
		return protocol.Errorf(kerr.InvalidSessionTimeout,
			"session.timeout.ms is %d, outside group.min.session.timeout.ms (%d) to group.max.session.timeout.ms (%d)", timeoutMs, least, most)
	}
	for i := range request.Protocols {
		if err := record.CheckStrings(&request.Protocols[i].Name); err != nil {
			return err
		}
	}
	return record.CheckStrings(&request.MemberID, request.InstanceID, &request.ProtocolType)
}

// SyncGroup returns once the leader's assignment has committed.
func (c *Coordinator) SyncGroup(ctx context.Context, request *kmsg.SyncGroupRequest) (*kmsg.SyncGroupResponse, error) {
	var reply *classic.SyncReply
	_, err := c.beginOnClassic(ctx, request.Group, func(group groups.ClassicServer) (err error) {
		reply, err = group.Sync(request)
		return err
	})
	if err != nil {
		return nil, err
	}
	request.GroupAssignment = nil
	releaseBody(ctx)
	return reply.Wait(ctx)
}

// Heartbeat keeps a classic member's session alive. It never waits for the log.
func (c *Coordinator) Heartbeat(ctx context.Context, request *kmsg.HeartbeatRequest) error {
	_, err := c.beginOnClassic(ctx, request.Group, func(group groups.ClassicServer) error { return group.Heartbeat(request) })
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		return nil // every session begins anew when loading ends
	}
	return err
}

// LeaveGroup removes members, and returns the outcome for each.
// clientIDs has, by member id, the client id with which each had joined.
func (c *Coordinator) LeaveGroup(ctx context.Context, id string, leaving []kmsg.LeaveGroupRequestMember) (outcomes []error, clientIDs map[string]string, err error) {
	clientIDs = map[string]string{}
	commit, err := c.beginOnClassic(ctx, id, func(group groups.ClassicServer) (err error) {
		for _, leaver := range leaving {
			if clientID, ok := group.ClientIDOf(leaver.MemberID); ok {
				clientIDs[leaver.MemberID] = clientID
			}
		}
		outcomes, err = group.Leave(leaving)
		return err
	})
	if errors.Is(err, kerr.UnknownMemberID) {
		for range leaving {
			outcomes = append(outcomes, err)
		}
		return outcomes, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return outcomes, clientIDs, commit.Wait(ctx)
}

func (c *Coordinator) beginOnClassic(ctx context.Context, id string, operation func(groups.ClassicServer) error) (shard.Commit, error) {
	if id == "" {
		return shard.Commit{}, errNoGroupID
	}
	return c.beginOnGroup(ctx, id, func(state *groups.State) error {
		group, err := state.Classic(id)
		if err != nil {
			return err
		}
		return operation(group)
	})
}

// DescribeGroup describes a classic group. One of another protocol is GROUP_ID_NOT_FOUND.
func (c *Coordinator) DescribeGroup(ctx context.Context, id string) (kmsg.DescribeGroupsResponseGroup, error) {
	return onGroup(ctx, c, id, func(state *groups.State) (kmsg.DescribeGroupsResponseGroup, error) {
		return state.DescribeClassic(id)
	})
}
