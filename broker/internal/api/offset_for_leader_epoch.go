package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
)

// OffsetForLeaderEpoch says where a leader epoch ends, from which a consumer
// learns whether records that it has read were since truncated.
//
// v1 adds the epoch that the answer is for, and v2 the caller's idea of the current one.
func init() {
	enter(row{
		key: kmsg.OffsetForLeaderEpoch, minVersion: 0, maxVersion: 4,
		access: perResource, serve: with((*call).offsetForLeaderEpoch, refuseOffsetForLeaderEpoch),
	})
}

func (c *call) offsetForLeaderEpoch(request *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	isBroker, confirmation := c.hasOnCluster(kmsg.ACLOperationClusterAction), replica.NewConfirmation(c)
	return epochEnds(request, func(name string, asked kmsg.OffsetForLeaderEpochRequestTopicPartition) (rules.EpochEnd, error) {
		if !isBroker && !c.mayTopic(kmsg.ACLOperationDescribe, name) {
			return rules.EpochEnd{}, kerr.TopicAuthorizationFailed
		}
		topic := c.image.Topic(name)
		if topic == nil {
			return rules.EpochEnd{}, kerr.UnknownTopicOrPartition
		}
		partition, err := c.Replicas.Lookup(topic.ID, asked.Partition)
		if err == nil {
			// Even an earlier epoch can end later in the log of a successor.
			err = confirmation.Leader(partition, asked.CurrentLeaderEpoch)
		}
		if err != nil {
			return rules.EpochEnd{}, err
		}
		return partition.EpochEnd(asked.CurrentLeaderEpoch, asked.LeaderEpoch)
	})
}

func refuseOffsetForLeaderEpoch(request *kmsg.OffsetForLeaderEpochRequest, err error) kmsg.Response {
	return epochEnds(request, func(string, kmsg.OffsetForLeaderEpochRequestTopicPartition) (rules.EpochEnd, error) {
		return rules.EpochEnd{}, err
	})
}

func epochEnds(request *kmsg.OffsetForLeaderEpochRequest, find func(string, kmsg.OffsetForLeaderEpochRequestTopicPartition) (rules.EpochEnd, error)) kmsg.Response {
	response := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, topic := range request.Topics {
		replies := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			reply := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
			end, err := find(topic.Topic, asked)
			if reply.Partition, reply.ErrorCode = asked.Partition, protocol.ErrorCode(err); err == nil {
				reply.LeaderEpoch, reply.EndOffset = end.Epoch, end.EndOffset
			}
			replies.Partitions = append(replies.Partitions, reply)
		}
		response.Topics = append(response.Topics, replies)
	}
	return response
}
