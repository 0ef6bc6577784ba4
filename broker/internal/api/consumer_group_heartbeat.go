package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// ConsumerGroupHeartbeat is the whole of KIP-848's protocol: a member joins,
// subscribes, reports its partitions, learns its assignment and leaves with it.
// v1 adds regular expressions, and has the member choose its own id.
func init() {
	enter(row{key: kmsg.ConsumerGroupHeartbeat, maxVersion: 1, access: perResource, serve: with((*call).consumerGroupHeartbeat, refuseConsumerGroupHeartbeat)})
}

func (c *call) consumerGroupHeartbeat(request *kmsg.ConsumerGroupHeartbeatRequest) kmsg.Response {
	var response *kmsg.ConsumerGroupHeartbeatResponse
	err := c.checkConsumerGroupHeartbeat(request)
	if err == nil {
		response, err = c.Coordinator.ConsumerGroupHeartbeat(c, c.groupClient(), request)
	}
	if err != nil {
		// A joining member that is told this has met a group that it can never enter.
		if request.MemberEpoch == 0 && protocol.ErrorCode(err) == kerr.GroupIDNotFound.Code {
			c.refused(err)
		}
		c.groupCode(err)
		return refuseConsumerGroupHeartbeat(request, err)
	}
	return response
}

func (c *call) checkConsumerGroupHeartbeat(request *kmsg.ConsumerGroupHeartbeatRequest) error {
	if err := c.checkConsumerProtocol(); err != nil {
		return err
	}
	if err := c.checkGroup(kmsg.ACLOperationRead, request.Group); err != nil {
		return err
	}
	for _, topic := range request.SubscribedTopicNames {
		if !c.mayTopic(kmsg.ACLOperationDescribe, topic) {
			return protocol.Errorf(kerr.TopicAuthorizationFailed, "DESCRIBE on topic %q is not allowed", topic)
		}
	}
	return nil
}

func (c *call) checkConsumerProtocol() error {
	if !slices.Contains(setting.GroupCoordinatorRebalanceProtocols.Get(c.Settings()), "consumer") || c.image.Feature("group.version") < 1 {
		return protocol.Errorf(kerr.UnsupportedVersion, "the consumer protocol is turned off by group.coordinator.rebalance.protocols or by the feature group.version")
	}
	return nil
}

func refuseConsumerGroupHeartbeat(_ *kmsg.ConsumerGroupHeartbeatRequest, err error) kmsg.Response {
	response := kmsg.NewPtrConsumerGroupHeartbeatResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), groupMessage(err)
	return response
}
