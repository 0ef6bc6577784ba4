package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// offsetTopic returns the topic whose offsets a request wants to change, by id
// or by name, or the reason why it cannot.
func (c *call) offsetTopic(name string, id protocol.UUID, byID bool) (*metadata.Topic, error) {
	var topic *metadata.Topic
	if byID {
		if topic = c.image.TopicByID(id); topic == nil {
			return nil, protocol.Errorf(kerr.UnknownTopicID, "no topic has id %s", id)
		}
		name = topic.Name
	} else {
		topic = c.image.Topic(name)
	}
	if !c.mayTopic(kmsg.ACLOperationRead, name) {
		return nil, protocol.Errorf(kerr.TopicAuthorizationFailed, "READ on topic %q is not allowed", name)
	}
	if topic == nil {
		return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "there is no topic %q", name)
	}
	return topic, nil
}

// checkOffsetPartition passes on the error of offsetTopic, if any, and else
// checks that the partition exists.
func checkOffsetPartition(topic *metadata.Topic, topicErr error, partition int32) error {
	if topicErr == nil && topic.Partition(partition) == nil {
		return protocol.Errorf(kerr.UnknownTopicOrPartition, "topic %q has no partition %d", topic.Name, partition)
	}
	return topicErr
}
