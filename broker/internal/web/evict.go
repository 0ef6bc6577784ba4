package web

import (
	"errors"
	"net/http"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/protocol"
)

func init() { enter("DELETE /api/v1/groups/{group}/members/{member}", (*visit).evictMember) }

// leaveEpoch is the member epoch of a heartbeat that leaves its group.
const leaveEpoch = -1

type evictedMember struct {
	Member string `json:"member"`
}

// evictMember has a member leave, with the request that it would have sent itself.
func (v *visit) evictMember() (any, error) {
	group, member := v.name("group"), v.request.PathValue("member")
	if err := v.need(kmsg.ACLOperationRead, kmsg.ACLResourceTypeGroup, group); err != nil {
		return nil, err
	}
	found, err := v.group(v.node.Observer.Survey(v), group)
	noMember := errorf(http.StatusNotFound, "group %.300q has no member %.300q", group, member)
	if err != nil && statusOf(err) == http.StatusNotFound {
		return nil, noMember
	}
	if err != nil {
		return nil, err
	}
	kind := found.Type
	var leave func(coordinator int32, group, member string) error
	switch kind {
	case protocol.ClassicGroup, protocol.ConsumerGroup:
		leave = v.leaveGroup
	case protocol.ShareGroup:
		leave = v.leaveShareGroup
	case protocol.StreamsGroup:
		leave = v.leaveStreamsGroup
	default:
		return nil, kind.Unsupported()
	}
	err = v.atCoordinator(group, func(coordinator int32) error { return leave(coordinator, group, member) })
	if errors.Is(err, kerr.UnknownMemberID) {
		return nil, noMember
	}
	// The coordinator records a LeaveGroup, but cannot tell these heartbeats from the member's own.
	if err == nil && (kind == protocol.ShareGroup || kind == protocol.StreamsGroup) {
		v.node.Events.Record(events.Event{Kind: events.MemberEvicted, Resource: "group:" + group, Actor: actorOf(v.request, v.session), Details: events.Details{"members": member}})
	}
	return evictedMember{member}, err
}

func (v *visit) leaveGroup(coordinator int32, group, member string) error {
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.Members = group, []kmsg.LeaveGroupRequestMember{{MemberID: member, Reason: new("evicted over HTTP by " + v.session.Principal)}}
	response, err := ask[*kmsg.LeaveGroupResponse](v, coordinator, 5, request)
	if err != nil {
		return err
	}
	if len(response.Members) == 0 {
		return kerr.ErrorForCode(response.ErrorCode)
	}
	return kerr.ErrorForCode(response.Members[0].ErrorCode)
}

func (v *visit) leaveShareGroup(coordinator int32, group, member string) error {
	request := kmsg.NewPtrShareGroupHeartbeatRequest()
	request.GroupID, request.MemberID, request.MemberEpoch = group, member, leaveEpoch
	response, err := ask[*kmsg.ShareGroupHeartbeatResponse](v, coordinator, 1, request)
	if err != nil {
		return err
	}
	return kafkaError(response.ErrorCode, response.ErrorMessage)
}

func (v *visit) leaveStreamsGroup(coordinator int32, group, member string) error {
	request := &kmsg.StreamsGroupHeartbeatRequest{Group: group, MemberID: member, MemberEpoch: leaveEpoch}
	response, err := ask[*kmsg.StreamsGroupHeartbeatResponse](v, coordinator, 1, request)
	if err == nil {
		err = kafkaError(response.ErrorCode, response.ErrorMessage)
	}
	return err
}
