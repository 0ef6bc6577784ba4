package api

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// OffsetFetch returns groups' positions. v2 can ask for all of a group's and
// has an error for the whole, v7 can insist on stable offsets, v8 asks for many
// groups, v9 names a KIP-848 member, and v10 names topics by id.
func init() {
	enter(row{key: kmsg.OffsetFetch, maxVersion: 10, access: perResource, serve: with((*call).offsetFetch, refuseOffsetFetch)})
}

func (c *call) offsetFetch(request *kmsg.OffsetFetchRequest) kmsg.Response {
	asked, confirmation := mentions[string]{}, replica.NewConfirmation(c)
	return answerEachGroup(request, func(group kmsg.OffsetFetchRequestGroup) (topics []kmsg.OffsetFetchResponseGroupTopic, err error) {
		if err = asked.count(group.Group); err == nil {
			topics, err = c.fetchGroupOffsets(request, &confirmation, group)
		}
		c.groupCode(err)
		// The Java consumer does not expect COORDINATOR_NOT_AVAILABLE here.
		if errors.Is(err, kerr.CoordinatorNotAvailable) {
			err = kerr.NotCoordinator
		}
		return topics, err
	})
}

func (c *call) fetchGroupOffsets(request *kmsg.OffsetFetchRequest, confirmation *replica.Confirmation, group kmsg.OffsetFetchRequestGroup) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
	if err := c.checkGroup(kmsg.ACLOperationDescribe, group.Group); err != nil {
		return nil, err
	}
	if err := c.confirmCoordinator(confirmation, group.Group); err != nil {
		return nil, err
	}
	byID := request.Version >= 10
	if group.Topics == nil {
		topics, err := c.Coordinator.FetchOffsets(c, &group, request.RequireStable)
		for i := range topics {
			if topic := c.image.Topic(topics[i].Topic); topic != nil {
				topics[i].TopicID = topic.ID
			}
		}
		return slices.DeleteFunc(topics, func(topic kmsg.OffsetFetchResponseGroupTopic) bool {
			return byID && topic.TopicID == protocol.UUID{} || !c.seesTopic(topic.Topic)
		}), err
	}

	var refused []kmsg.OffsetFetchResponseGroupTopic
	asked := mentions[protocol.TopicPartition]{}
	allowed := make([]kmsg.OffsetFetchRequestGroupTopic, 0, len(group.Topics))
	for _, requested := range group.Topics {
		if byID {
			topic := c.image.TopicByID(requested.TopicID)
			if topic == nil {
				refused = append(refused, unfetchedTopic(requested, kerr.UnknownTopicID.Code))
				continue
			}
			requested.Topic = topic.Name
		}
		for _, partition := range requested.Partitions {
			if err := asked.count(protocol.TopicPartition{Topic: requested.Topic, Partition: partition}); err != nil {
				return nil, err
			}
		}
		if c.mayTopic(kmsg.ACLOperationDescribe, requested.Topic) {
			allowed = append(allowed, requested)
		} else {
			err := protocol.Errorf(kerr.TopicAuthorizationFailed, "DESCRIBE on topic %q is not allowed", requested.Topic)
			refused = append(refused, unfetchedTopic(requested, c.refused(err)))
		}
	}
	group.Topics = allowed
	topics, err := c.Coordinator.FetchOffsets(c, &group, request.RequireStable)
	return append(topics, refused...), err
}

// confirmCoordinator keeps a coordinator that has been replaced from answering
// with an old commit, from which a consumer would read records again.
func (c *call) confirmCoordinator(confirmation *replica.Confirmation, group string) error {
	if topic := c.image.Topic(protocol.ConsumerOffsetsTopic); topic != nil {
		partition, err := c.Replicas.Lookup(topic.ID, coordinator.PartitionFor(group, int32(len(topic.Partitions))))
		if err == nil && confirmation.Leader(partition, replica.AnyEpoch) == nil {
			c.image = c.Metadata.Image() // it may have caught up
			return nil
		}
	}
	return protocol.Errorf(kerr.NotCoordinator, "this broker does not coordinate group %q, or cannot confirm that it still does", group)
}

func unfetchedTopic(requested kmsg.OffsetFetchRequestGroupTopic, code int16) kmsg.OffsetFetchResponseGroupTopic {
	topic := kmsg.NewOffsetFetchResponseGroupTopic()
	topic.Topic, topic.TopicID = requested.Topic, requested.TopicID
	for _, index := range requested.Partitions {
		partition := kmsg.NewOffsetFetchResponseGroupTopicPartition()
		partition.Partition, partition.Offset, partition.Metadata, partition.ErrorCode = index, -1, new(""), code
		topic.Partitions = append(topic.Partitions, partition)
	}
	return topic
}

// answerEachGroup hides that versions before 8 have one group, in fields of their own.
func answerEachGroup(request *kmsg.OffsetFetchRequest, fetch func(kmsg.OffsetFetchRequestGroup) ([]kmsg.OffsetFetchResponseGroupTopic, error)) kmsg.Response {
	answer := func(requested kmsg.OffsetFetchRequestGroup) kmsg.OffsetFetchResponseGroup {
		group := kmsg.NewOffsetFetchResponseGroup()
		group.Group = requested.Group
		topics, err := fetch(requested)
		switch {
		case err == nil:
			group.Topics = topics
		case request.Version >= 2:
			group.ErrorCode = protocol.ErrorCode(err)
		default:
			for _, topic := range requested.Topics {
				group.Topics = append(group.Topics, unfetchedTopic(topic, protocol.ErrorCode(err)))
			}
		}
		return group
	}

	response := kmsg.NewPtrOffsetFetchResponse()
	if request.Version >= 8 {
		for _, requested := range request.Groups {
			response.Groups = append(response.Groups, answer(requested))
		}
		return response
	}
	group := answer(soleGroup(request))
	response.ErrorCode = group.ErrorCode
	for _, fetched := range group.Topics {
		topic := kmsg.NewOffsetFetchResponseTopic()
		topic.Topic = fetched.Topic
		for _, partition := range fetched.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(partition))
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}

func soleGroup(request *kmsg.OffsetFetchRequest) kmsg.OffsetFetchRequestGroup {
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = request.Group
	if request.Topics != nil || request.Version < 2 {
		group.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, len(request.Topics))
	}
	for i, topic := range request.Topics {
		group.Topics[i].Topic, group.Topics[i].Partitions = topic.Topic, topic.Partitions
	}
	return group
}

func refuseOffsetFetch(request *kmsg.OffsetFetchRequest, err error) kmsg.Response {
	return answerEachGroup(request, func(kmsg.OffsetFetchRequestGroup) ([]kmsg.OffsetFetchResponseGroupTopic, error) { return nil, err })
}
