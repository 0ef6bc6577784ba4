package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/sharefetch"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// ShareAcknowledge accepts, releases or rejects records that a member of a
// share group holds, or closes its session. v2 adds the renewal of locks.
func init() {
	enter(row{key: kmsg.ShareAcknowledge, minVersion: 1, maxVersion: 2, access: perResource, serve: with((*call).shareAcknowledge, refuseShareAcknowledge)})
}

func (c *call) shareAcknowledge(request *kmsg.ShareAcknowledgeRequest) kmsg.Response {
	if err := c.checkShareMember(request.GroupID, request.MemberID); err != nil {
		c.refused(err)
		return refuseShareAcknowledge(request, err)
	}
	asked := c.shareRequest(*request.GroupID, *request.MemberID, request.ShareSessionEpoch, request.IsRenewAck)
	for _, topic := range request.Topics {
		for _, partition := range topic.Partitions {
			named := sharefetch.Named{Key: sharefetch.Key{TopicID: topic.TopicID, Partition: partition.Partition}}
			for _, batch := range partition.AcknowledgementBatches {
				named.Acknowledgements = append(named.Acknowledgements, delivery.Acknowledgement{First: batch.FirstOffset, Last: batch.LastOffset, Verdicts: batch.AcknowledgeTypes})
			}
			asked.Partitions = append(asked.Partitions, named)
		}
	}
	outcomes, err := c.Shares.Acknowledge(asked)
	if err != nil {
		c.shareSessionRefused(err)
		return refuseShareAcknowledge(request, err)
	}

	response := kmsg.NewPtrShareAcknowledgeResponse()
	response.AcquisitionLockTimeoutMillis = int32(setting.ShareRecordLockDurationMs.Get(asked.Settings).Milliseconds())
	var hints leaderHints
	for _, topic := range byTopic(outcomes) {
		replies := kmsg.ShareAcknowledgeResponseTopic{TopicID: topic[0].TopicID}
		for _, outcome := range topic {
			reply := kmsg.NewShareAcknowledgeResponseTopicPartition()
			reply.Partition = outcome.Partition
			if reply.ErrorCode, reply.ErrorMessage = c.shareCode(outcome.AcknowledgeErr); reply.ErrorCode == kerr.NotLeaderForPartition.Code {
				reply.CurrentLeader.LeaderID, reply.CurrentLeader.LeaderEpoch = hints.leader(c, "", outcome.TopicID, outcome.Partition)
			}
			replies.Partitions = append(replies.Partitions, reply)
		}
		response.Topics = append(response.Topics, replies)
	}
	for _, broker := range hints.brokers {
		response.NodeEndpoints = append(response.NodeEndpoints, kmsg.ShareAcknowledgeResponseNodeEndpoint(broker))
	}
	return response
}

func refuseShareAcknowledge(_ *kmsg.ShareAcknowledgeRequest, err error) kmsg.Response {
	response := kmsg.NewPtrShareAcknowledgeResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
