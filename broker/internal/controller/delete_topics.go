package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// deleteTopics takes topics by name or by id, and answers in the order asked.
func (d *decision) deleteTopics(request *kmsg.DeleteTopicsRequest) (kmsg.Response, error) {
	if err := CheckDeletionEnabled(d.Settings); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrDeleteTopicsResponse()
	for _, asked := range TopicsToDelete(request) {
		result := kmsg.NewDeleteTopicsResponseTopic()
		result.Topic, result.TopicID = asked.Topic, asked.TopicID
		topic, err := d.findTopic(asked)
		if err == nil {
			result.Topic, result.TopicID = &topic.Name, topic.ID
			err = d.charge(topic.Name, len(topic.Partitions))
		}
		if err == nil {
			d.emit(&metadata.RemoveTopicRecord{ID: topic.ID})
		}
		result.ErrorCode, result.ErrorMessage = protocol.ErrorCode(err), mutationMessage(err)
		response.Topics = append(response.Topics, result)
	}
	return response, nil
}

// CheckDeletionEnabled returns the error for a node whose delete.topic.enable is false.
func CheckDeletionEnabled(settings *config.Settings) error {
	if !setting.DeleteTopicEnable.Get(settings) {
		return protocol.Errorf(kerr.TopicDeletionDisabled, "delete.topic.enable is false")
	}
	return nil
}

// TopicsToDelete returns what a request of any version names, in the form of the latest.
func TopicsToDelete(request *kmsg.DeleteTopicsRequest) []kmsg.DeleteTopicsRequestTopic {
	if len(request.Topics) > 0 {
		return request.Topics
	}
	topics := make([]kmsg.DeleteTopicsRequestTopic, len(request.TopicNames))
	for i := range topics {
		topics[i].Topic = &request.TopicNames[i]
	}
	return topics
}

func (d *decision) findTopic(asked kmsg.DeleteTopicsRequestTopic) (*metadata.Topic, error) {
	if asked.Topic != nil {
		if topic := d.Image.Topic(*asked.Topic); topic != nil {
			return topic, nil
		}
		return nil, unknownTopic(*asked.Topic)
	}
	if topic := d.Image.TopicByID(asked.TopicID); topic != nil {
		return topic, nil
	}
	return nil, protocol.Errorf(kerr.UnknownTopicID, "no topic has id %s", protocol.UUID(asked.TopicID))
}
