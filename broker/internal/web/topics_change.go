package web

import (
	"maps"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func init() {
	enter("POST /api/v1/topics", (*visit).createTopic)
	enter("POST /api/v1/topics/{topic}/partitions", (*visit).addPartitions)
	enter("DELETE /api/v1/topics/{topic}", (*visit).deleteTopic)
}

type newTopic struct {
	Name       string            `json:"name"`
	Partitions int32             `json:"partitions"`
	Replicas   int16             `json:"replicas"`
	Settings   map[string]string `json:"settings"`
	DryRun     bool              `json:"dryRun"`
}

type createdTopic struct {
	Name string `json:"name"`
	// ID is empty after a dry run.
	ID       string             `json:"id,omitempty"`
	Settings []explainedSetting `json:"settings,omitempty"`
}

type partitionCount struct {
	Count int32 `json:"count"`
}

type deletedTopic struct {
	Name string `json:"name"`
}

func (v *visit) createTopic() (any, error) {
	body := newTopic{Partitions: -1, Replicas: -1}
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	if !v.may(kmsg.ACLOperationCreate, kmsg.ACLResourceTypeCluster, metadata.ClusterResource) {
		if err := v.need(kmsg.ACLOperationCreate, kmsg.ACLResourceTypeTopic, body.Name); err != nil {
			return nil, err
		}
	}
	topic := kmsg.CreateTopicsRequestTopic{Topic: body.Name, NumPartitions: body.Partitions, ReplicationFactor: body.Replicas}
	answer := createdTopic{Name: body.Name}
	for _, name := range slices.Sorted(maps.Keys(body.Settings)) {
		value, err := plainValue(name, body.Settings[name])
		if err != nil {
			return nil, err
		}
		answer.Settings = append(answer.Settings, explainSetting(settingView{name, &value, true}))
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.TimeoutMillis, request.ValidateOnly = []kmsg.CreateTopicsRequestTopic{topic}, kafkaTimeoutMillis, body.DryRun
	response, err := ask[*kmsg.CreateTopicsResponse](v, v.node.NodeID, 7, request)
	if err != nil {
		return nil, err
	}
	created := response.Topics[0]
	if err := kafkaError(created.ErrorCode, created.ErrorMessage); err != nil || body.DryRun {
		return answer, err
	}
	answer.ID = protocol.UUID(created.TopicID).String()
	writeJSON(v.response, http.StatusCreated, answer)
	return nil, nil
}

// addPartitions takes the new total, so that a request which is repeated adds no more.
func (v *visit) addPartitions() (any, error) {
	topic, err := v.usersTopic("given partitions")
	if err == nil {
		err = v.need(kmsg.ACLOperationAlter, kmsg.ACLResourceTypeTopic, topic.Name)
	}
	if err != nil {
		return nil, err
	}
	var body partitionCount
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics, request.TimeoutMillis = []kmsg.CreatePartitionsRequestTopic{{Topic: topic.Name, Count: body.Count}}, kafkaTimeoutMillis
	response, err := ask[*kmsg.CreatePartitionsResponse](v, v.node.NodeID, 3, request)
	if err != nil {
		return nil, err
	}
	return body, kafkaError(response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
}

// usersTopic returns the route's topic, unless the broker keeps its own state there.
func (v *visit) usersTopic(change string) (*metadata.Topic, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	switch {
	case err != nil:
		return nil, err
	case protocol.IsInternalTopic(topic.Name):
		return nil, errorf(http.StatusForbidden, "%s holds a coordinator's state, and is not %s from here", topic.Name, change)
	case topic.Name == protocol.SchemasTopic:
		return nil, errorf(http.StatusForbidden, "%s holds the schema registry's state, and is not %s from here", topic.Name, change)
	}
	return topic, nil
}

func (v *visit) deleteTopic() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err != nil {
		return nil, err
	}
	if protocol.IsInternalTopic(topic.Name) {
		return nil, errorf(http.StatusForbidden, "%s holds a coordinator's state, and is not deleted from here", topic.Name)
	}
	if !v.may(kmsg.ACLOperationDelete, kmsg.ACLResourceTypeCluster, metadata.ClusterResource) {
		if err := v.need(kmsg.ACLOperationDelete, kmsg.ACLResourceTypeTopic, topic.Name); err != nil {
			return nil, err
		}
	}
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.TimeoutMillis = []string{topic.Name}, kafkaTimeoutMillis
	response, err := ask[*kmsg.DeleteTopicsResponse](v, v.node.NodeID, 5, request)
	if err != nil {
		return nil, err
	}
	return deletedTopic{topic.Name}, kafkaError(response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
}
