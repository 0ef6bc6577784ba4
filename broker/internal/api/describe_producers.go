package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// DescribeProducers lists the producers that a replica remembers, with their
// open transactions. A follower answers too, so that replicas can be compared.
func init() {
	enter(row{key: kmsg.DescribeProducers, minVersion: 0, maxVersion: 0, access: perResource, serve: with((*call).describeProducers, refuseDescribeProducers)})
}

func (c *call) describeProducers(request *kmsg.DescribeProducersRequest) kmsg.Response {
	return producersResponse(request, func(topic string, index int32) ([]storage.ProducerState, error) {
		if err := protocol.CheckTopicName(topic); err != nil {
			return nil, err
		}
		partition, err := c.hostedPartition(kmsg.ACLOperationRead, topic, index)
		if err != nil {
			return nil, err
		}
		log, err := partition.Log()
		if err != nil {
			return nil, err
		}
		return log.Producers(), nil
	})
}

func refuseDescribeProducers(request *kmsg.DescribeProducersRequest, err error) kmsg.Response {
	return producersResponse(request, func(string, int32) ([]storage.ProducerState, error) { return nil, err })
}

func producersResponse(request *kmsg.DescribeProducersRequest, find func(topic string, index int32) ([]storage.ProducerState, error)) kmsg.Response {
	response := kmsg.NewPtrDescribeProducersResponse()
	for _, topic := range request.Topics {
		replies := kmsg.DescribeProducersResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			producers, err := find(topic.Topic, index)
			reply := kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: protocol.ErrorCode(err)}
			if protocol.CheckTopicName(topic.Topic) != nil {
				reply.ErrorMessage = protocol.ErrorMessage(err)
			}
			for _, producer := range producers {
				reply.ActiveProducers = append(reply.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
					ProducerID:            producer.ID,
					ProducerEpoch:         int32(producer.Epoch),
					LastSequence:          producer.LastSequence,
					LastTimestamp:         producer.LastTimestamp,
					CoordinatorEpoch:      producer.CoordinatorEpoch,
					CurrentTxnStartOffset: producer.TransactionStartOffset,
				})
			}
			replies.Partitions = append(replies.Partitions, reply)
		}
		response.Topics = append(response.Topics, replies)
	}
	return response
}
