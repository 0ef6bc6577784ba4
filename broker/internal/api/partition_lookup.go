package api

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// permittedTopic finds a topic that the request names, by id if byID is set,
// and checks that the client may do operation to it. A client that may not
// learns nothing of whether the name exists.
func (c *call) permittedTopic(operation kmsg.ACLOperation, name string, id protocol.UUID, byID bool) (*metadata.Topic, error) {
	var topic *metadata.Topic
	if !byID {
		topic = c.image.Topic(name)
	} else if topic = c.image.TopicByID(id); topic != nil {
		name = topic.Name
	} else {
		return nil, kerr.UnknownTopicID
	}
	if !c.mayTopic(operation, name) {
		return nil, kerr.TopicAuthorizationFailed
	}
	if topic == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	return topic, nil
}

// hostedPartition returns this broker's replica of a partition, if the client
// may do operation to its topic.
func (c *call) hostedPartition(operation kmsg.ACLOperation, name string, index int32) (*replica.Partition, error) {
	topic, err := c.permittedTopic(operation, name, protocol.UUID{}, false)
	if err != nil {
		return nil, err
	}
	partition, err := c.Replicas.Lookup(topic.ID, index)
	if err == nil {
		partition.AwaitLog(c)
	}
	return partition, err
}

// partitionCode returns the code for one partition's error. Those that come
// with stale metadata mend themselves, and are not worth a line in the log.
func (c *call) partitionCode(err error) int16 {
	if err == nil {
		return 0
	}
	for _, routine := range [...]error{kerr.NotLeaderForPartition, kerr.FencedLeaderEpoch, kerr.UnknownLeaderEpoch, kerr.OffsetNotAvailable} {
		if errors.Is(err, routine) {
			return protocol.ErrorCode(err)
		}
	}
	return c.refused(err)
}
