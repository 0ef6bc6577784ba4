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
	return producersResponse(request, func(name string) (producerFinder, error) {
		if err := protocol.CheckTopicName(name); err != nil {
			return nil, err
		}
		topic, err := c.permittedTopic(kmsg.ACLOperationRead, name, protocol.UUID{}, false)
		return func(index int32) ([]storage.ProducerState, error) {
			partition, err := c.Replicas.Lookup(topic.ID, index)
			if err != nil {
				return nil, err
			}
			log, err := partition.Log()
			if err != nil {
				return nil, err
			}
			return log.Producers(), nil
		}, err
	})
}

func refuseDescribeProducers(request *kmsg.DescribeProducersRequest, err error) kmsg.Response {
	return producersResponse(request, func(string) (producerFinder, error) { return nil, err })
}

// producerFinder returns the producers of one of a topic's partitions.
type producerFinder func(index int32) ([]storage.ProducerState, error)

// producersResponse explains, as Kafka does, only the errors that concern a whole topic.
func producersResponse(request *kmsg.DescribeProducersRequest, open func(topic string) (producerFinder, error)) kmsg.Response {
	response := kmsg.NewPtrDescribeProducersResponse()
	for _, topic := range request.Topics {
		replies := kmsg.DescribeProducersResponseTopic{Topic: topic.Topic}
		find, topicErr := open(topic.Topic)
		for _, index := range topic.Partitions {
			producers, err := []storage.ProducerState(nil), topicErr
			if err == nil {
				producers, err = find(index)
			}
			reply := kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(topicErr)}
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
