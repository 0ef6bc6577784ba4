package web

import (
	"net/http"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

func init() {
	enter("POST /api/v1/topics", (*visit).createTopic)
	enter("DELETE /api/v1/topics/{topic}", (*visit).deleteTopic)
}

type newTopic struct {
	Name       string            `json:"name"`
	Partitions int32             `json:"partitions"`
	Replicas   int16             `json:"replicas"`
	Settings   map[string]string `json:"settings"`
}

type createdTopic struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

type deletedTopic struct {
	Name string `json:"name"`
}

func (v *visit) createTopic() (any, error) {
	body := newTopic{Partitions: -1, Replicas: -1}
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	topic := kmsg.CreateTopicsRequestTopic{Topic: body.Name, NumPartitions: body.Partitions, ReplicationFactor: body.Replicas}
	for name, value := range body.Settings {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.TimeoutMillis = []kmsg.CreateTopicsRequestTopic{topic}, kafkaTimeoutMillis
	response, err := ask[*kmsg.CreateTopicsResponse](v, v.node.NodeID, 7, request)
	if err != nil {
		return nil, err
	}
	created := response.Topics[0]
	if err := kafkaError(created.ErrorCode, created.ErrorMessage); err != nil {
		return nil, err
	}
	writeJSON(v.response, http.StatusCreated, createdTopic{created.Topic, protocol.UUID(created.TopicID).String()})
	return nil, nil
}

func (v *visit) deleteTopic() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err != nil {
		return nil, err
	}
	if protocol.IsInternalTopic(topic.Name) {
		return nil, errorf(http.StatusForbidden, "%s holds a coordinator's state, and is not deleted from here", topic.Name)
	}
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.TimeoutMillis = []string{topic.Name}, kafkaTimeoutMillis
	response, err := ask[*kmsg.DeleteTopicsResponse](v, v.node.NodeID, 5, request)
	if err != nil {
		return nil, err
	}
	return deletedTopic{topic.Name}, kafkaError(response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
}
