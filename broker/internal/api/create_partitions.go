package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// CreatePartitions raises the number of partitions of topics. Its versions differ only in encoding.
func init() {
	enter(row{
		key: kmsg.CreatePartitions, maxVersion: 3, onControllers: true,
		access: perResource, serve: with((*call).createPartitions, refuseCreatePartitions),
	})
}

func (c *call) createPartitions(request *kmsg.CreatePartitionsRequest) kmsg.Response {
	response := kmsg.NewPtrCreatePartitionsResponse()
	allowed := *request
	allowed.Topics = nil
	unanswered := occurrences(request.Topics, func(topic kmsg.CreatePartitionsRequestTopic) string { return topic.Topic })
	for _, topic := range request.Topics {
		times := unanswered[topic.Topic]
		delete(unanswered, topic.Topic)
		switch {
		case times == 0:
		case times > 1:
			response.Topics = append(response.Topics, ungrownTopic(topic.Topic, namedTwice(topic.Topic)))
		case !c.mayTopic(kmsg.ACLOperationAlter, topic.Topic):
			code := c.refused(protocol.Errorf(kerr.TopicAuthorizationFailed, "%s may not alter topic %q", c.Conn.Session.Principal, topic.Topic))
			response.Topics = append(response.Topics, kmsg.CreatePartitionsResponseTopic{Topic: topic.Topic, ErrorCode: code})
		default:
			allowed.Topics = append(allowed.Topics, topic)
		}
	}
	if len(allowed.Topics) > 0 {
		decided, err := forward[*kmsg.CreatePartitionsResponse](c, &allowed, request.TimeoutMillis)
		if err != nil {
			return refuseCreatePartitions(request, err)
		}
		response.Topics = append(response.Topics, decided.Topics...)
	}
	for _, result := range response.Topics {
		c.noteRefusal(result.ErrorCode, result.ErrorMessage)
	}
	return response
}

func ungrownTopic(name string, err error) kmsg.CreatePartitionsResponseTopic {
	return kmsg.CreatePartitionsResponseTopic{Topic: name, ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
}

func refuseCreatePartitions(request *kmsg.CreatePartitionsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrCreatePartitionsResponse()
	for _, topic := range request.Topics {
		response.Topics = append(response.Topics, ungrownTopic(topic.Topic, err))
	}
	return response
}
