package api

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/protocol"
)

// DeleteTopics deletes topics with their records and settings.
//
// From v3 a client understands TOPIC_DELETION_DISABLED. From v6 it can name a topic by id.
func init() {
	enter(row{
		key: kmsg.DeleteTopics, maxVersion: 6, onControllers: true,
		access: perResource, serve: with((*call).deleteTopics, refuseDeleteTopics),
	})
}

// topicReference is a topic as a deletion names it, in a form that compares.
type topicReference struct {
	name  string
	named bool
	id    protocol.UUID
}

func referenceOf(topic kmsg.DeleteTopicsRequestTopic) topicReference {
	if topic.Topic == nil {
		return topicReference{id: topic.TopicID}
	}
	return topicReference{name: *topic.Topic, named: true, id: topic.TopicID}
}

func (c *call) deleteTopics(request *kmsg.DeleteTopicsRequest) kmsg.Response {
	if err := controller.CheckDeletionEnabled(c.Settings()); err != nil {
		c.refused(err)
		return refuseDeleteTopics(request, err)
	}
	response := kmsg.NewPtrDeleteTopicsResponse()
	allowed := kmsg.NewPtrDeleteTopicsRequest()
	allowed.Version = allowed.MaxVersion()
	topics := controller.TopicsToDelete(request)
	times, answered := occurrences(topics, referenceOf), make(map[topicReference]bool)
	for _, topic := range topics {
		reference := referenceOf(topic)
		if answered[reference] {
			continue
		}
		answered[reference] = true
		if err := c.checkDeleteTopic(&topic, times); err != nil {
			response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{
				Topic: topic.Topic, TopicID: topic.TopicID, ErrorCode: c.refused(err), ErrorMessage: protocol.ErrorMessage(err),
			})
		} else if !c.alsoNamed(reference, times) {
			allowed.Topics = append(allowed.Topics, topic)
		}
	}
	if len(allowed.Topics) > 0 {
		decided, err := forward[*kmsg.DeleteTopicsResponse](c, allowed, request.TimeoutMillis)
		if err != nil {
			return refuseDeleteTopics(request, err)
		}
		response.Topics = append(response.Topics, decided.Topics...)
		c.awaitRemoval(decided.Topics)
	}
	return response
}

// removalWait is how long the reply to a deletion waits for a slow disk.
const removalWait = 5 * time.Second

// awaitRemoval waits for this broker's logs of the deleted topics to go. If it were
// killed before that, its next start would keep them on disk as strays.
func (c *call) awaitRemoval(topics []kmsg.DeleteTopicsResponseTopic) {
	if c.Replicas == nil {
		return
	}
	deleted := make(map[string]bool)
	for _, topic := range topics {
		if topic.ErrorCode == 0 && topic.Topic != nil {
			deleted[*topic.Topic] = true
		}
	}
	ctx, cancel := context.WithTimeout(c, removalWait)
	defer cancel()
	_ = c.Replicas.AwaitRemoval(ctx, deleted) // the topics are deleted all the same
}

// checkDeleteTopic says why a topic must stay. It completes the entry with what
// the refusal may reveal, and never tells a stranger whether a name exists.
func (c *call) checkDeleteTopic(asked *kmsg.DeleteTopicsRequestTopic, times map[topicReference]int) error {
	reference := referenceOf(*asked)
	if reference.named != reference.id.IsZero() {
		return protocol.Errorf(kerr.InvalidRequest, "give either a topic's name or its id")
	}
	if times[reference] > 1 {
		return protocol.Errorf(kerr.InvalidRequest, "the request names the topic more than once")
	}
	name, topic := reference.name, c.image.Topic(reference.name)
	if !reference.named {
		if topic = c.image.TopicByID(reference.id); topic != nil {
			name = topic.Name
		}
	}

	switch {
	case c.hasOnCluster(kmsg.ACLOperationDelete):
	case topic == nil && !reference.named:
		return protocol.Errorf(kerr.UnknownTopicID, "no topic has id %s", reference.id)
	case !c.mayTopic(kmsg.ACLOperationDescribe, name):
		return protocol.Errorf(kerr.TopicAuthorizationFailed, "%s may not delete the topic", c.Conn.Session.Principal)
	case c.mayTopic(kmsg.ACLOperationDelete, name):
	case topic == nil:
		return protocol.Errorf(kerr.UnknownTopicOrPartition, "no topic is named %q", name)
	default:
		asked.Topic = &name
		return protocol.Errorf(kerr.TopicAuthorizationFailed, "%s may not delete topic %q", c.Conn.Session.Principal, name)
	}
	if reference.named && topic != nil && times[topicReference{id: topic.ID}] > 0 {
		asked.TopicID = topic.ID
		return protocol.Errorf(kerr.InvalidRequest, "the request names topic %q by its id as well", name)
	}
	return nil
}

// alsoNamed reports whether a topic that is given by id is given by name too.
// The refusal of the name then answers for both.
func (c *call) alsoNamed(reference topicReference, times map[topicReference]int) bool {
	topic := c.image.TopicByID(reference.id)
	return topic != nil && times[topicReference{name: topic.Name, named: true}] == 1
}

func refuseDeleteTopics(request *kmsg.DeleteTopicsRequest, err error) kmsg.Response {
	if request.Version < 3 && errors.Is(err, kerr.TopicDeletionDisabled) {
		err = kerr.InvalidRequest
	}
	response := kmsg.NewPtrDeleteTopicsResponse()
	for _, topic := range controller.TopicsToDelete(request) {
		result := kmsg.DeleteTopicsResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID, ErrorCode: protocol.ErrorCode(err)}
		if !errors.Is(err, kerr.TopicDeletionDisabled) {
			result.ErrorMessage = protocol.ErrorMessage(err)
		}
		response.Topics = append(response.Topics, result)
	}
	return response
}
