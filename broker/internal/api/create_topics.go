package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/protocol"
)

// CreateTopics creates topics, with their leaders, before it answers.
//
// From v1 it can validate only. From v5 the reply has each topic's shape and
// settings, for a client that may describe them, and from v7 its id.
func init() {
	enter(row{
		key: kmsg.CreateTopics, maxVersion: 7, onControllers: true,
		access: perResource, serve: with((*call).createTopics, refuseCreateTopics),
	})
}

func (c *call) createTopics(request *kmsg.CreateTopicsRequest) kmsg.Response {
	allowed := *request
	allowed.Topics = nil
	var answered []kmsg.CreateTopicsResponseTopic
	unanswered := occurrences(request.Topics, func(topic kmsg.CreateTopicsRequestTopic) string { return topic.Topic })
	for _, topic := range request.Topics {
		times := unanswered[topic.Topic]
		delete(unanswered, topic.Topic)
		if times == 0 {
			continue
		}
		if err := c.checkCreateTopic(topic.Topic, times); err != nil {
			answered = append(answered, uncreatedTopic(topic.Topic, err))
		} else if result, done := c.createHidden(topic, request.ValidateOnly); done {
			answered = append(answered, result)
		} else {
			allowed.Topics = append(allowed.Topics, topic)
		}
	}

	response := kmsg.NewPtrCreateTopicsResponse()
	if len(allowed.Topics) > 0 {
		var err error
		if response, err = forward[*kmsg.CreateTopicsResponse](c, &allowed, request.TimeoutMillis); err != nil {
			return refuseCreateTopics(request, err)
		}
	}
	response.Topics = append(response.Topics, answered...)
	for i := range response.Topics {
		result := &response.Topics[i]
		c.noteRefusal(result.ErrorCode, result.ErrorMessage)
		if result.ErrorCode == 0 && !c.has(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeTopic, result.Topic) {
			result.NumPartitions, result.ReplicationFactor = -1, -1
			result.Configs, result.ConfigErrorCode = []kmsg.CreateTopicsResponseTopicConfig{}, kerr.TopicAuthorizationFailed.Code
		}
	}
	return response
}

func (c *call) checkCreateTopic(name string, times int) error {
	if times > 1 {
		return namedTwice(name)
	}
	if err := controller.CheckNotReserved(name); err != nil {
		return err
	}
	if !c.mayCreateTopic(name) {
		return protocol.Errorf(kerr.TopicAuthorizationFailed, "%s may not create topic %q", c.Conn.Session.Principal, name)
	}
	return nil
}

func (c *call) mayCreateTopic(name string) bool {
	return c.hasOnCluster(kmsg.ACLOperationCreate) || c.mayTopic(kmsg.ACLOperationCreate, name)
}

func namedTwice(topic string) error {
	return protocol.Errorf(kerr.InvalidRequest, "the request names topic %q more than once", topic)
}

func uncreatedTopic(name string, err error) kmsg.CreateTopicsResponseTopic {
	result := kmsg.NewCreateTopicsResponseTopic()
	result.Topic, result.ErrorCode, result.ErrorMessage = name, protocol.ErrorCode(err), protocol.ErrorMessage(err)
	result.Configs = []kmsg.CreateTopicsResponseTopicConfig{}
	return result
}

func refuseCreateTopics(request *kmsg.CreateTopicsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrCreateTopicsResponse()
	for _, topic := range request.Topics {
		response.Topics = append(response.Topics, uncreatedTopic(topic.Topic, err))
	}
	return response
}
