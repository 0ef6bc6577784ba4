package api

import (
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ShareGroupHeartbeat has a member of a share group join, subscribe, learn its
// assignment and leave. v0 was a preview, which Kafka has dropped.
func init() {
	enter(row{key: kmsg.ShareGroupHeartbeat, minVersion: 1, maxVersion: 1, access: perResource, serve: with((*call).shareGroupHeartbeat, refuseShareGroupHeartbeat)})
}

// maxShareMemberIDBytes is the length of a UUID in its longest spelling.
const maxShareMemberIDBytes = 36

func (c *call) shareGroupHeartbeat(request *kmsg.ShareGroupHeartbeatRequest) kmsg.Response {
	var response *kmsg.ShareGroupHeartbeatResponse
	err := c.checkShareGroupHeartbeat(request)
	if err == nil && request.MemberEpoch == 0 {
		_, err = c.internalTopic(protocol.ShareGroupStateTopic)
	}
	if err == nil {
		response, err = c.Coordinator.ShareGroupHeartbeat(c, c.groupClient(), request)
	}
	if err != nil {
		// A joining member that is told this has met a group that it can never enter.
		if request.MemberEpoch == 0 && protocol.ErrorCode(err) == kerr.GroupIDNotFound.Code {
			c.refused(err)
		}
		c.groupCode(err)
		return refuseShareGroupHeartbeat(request, err)
	}
	return response
}

func (c *call) checkShareGroupHeartbeat(request *kmsg.ShareGroupHeartbeatRequest) error {
	if err := c.checkShareMember(&request.GroupID, &request.MemberID); err != nil {
		return err
	}
	for _, topic := range request.SubscribedTopicNames {
		if !c.mayTopic(kmsg.ACLOperationDescribe, topic) {
			return protocol.Errorf(kerr.TopicAuthorizationFailed, "DESCRIBE on topic %q is not allowed", topic)
		}
	}
	return nil
}

// checkShareGroup checks that share groups are on, and that the client may do operation to one.
func (c *call) checkShareGroup(operation kmsg.ACLOperation, group string) error {
	if c.image.Feature("share.version") < 1 {
		return protocol.Errorf(kerr.UnsupportedVersion, "share groups are turned off by the feature share.version")
	}
	return c.checkGroup(operation, group)
}

// checkShareMember is checkShareGroup for the request of a member.
func (c *call) checkShareMember(group, member *string) error {
	if group == nil {
		return unexplained{protocol.Errorf(kerr.InvalidRequest, "the group id is null")}
	}
	if err := c.checkShareGroup(kmsg.ACLOperationRead, *group); err != nil {
		return err
	}
	if member == nil || strings.TrimSpace(*member) == "" || len(*member) > maxShareMemberIDBytes {
		return unexplained{protocol.Errorf(kerr.InvalidRequest, "a member id must have 1 to %d bytes", maxShareMemberIDBytes)}
	}
	return nil
}

// unexplained is an error whose reason goes to the log alone, as in Kafka.
type unexplained struct{ error }

func (u unexplained) Unwrap() error { return u.error }

func refuseShareGroupHeartbeat(_ *kmsg.ShareGroupHeartbeatRequest, err error) kmsg.Response {
	response := kmsg.NewPtrShareGroupHeartbeatResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	if _, silent := errors.AsType[unexplained](err); !silent {
		response.ErrorMessage = groupMessage(err)
	}
	return response
}
