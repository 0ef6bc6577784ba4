package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// automaticTopicWait bounds how long a request waits for a topic that it only
// meant to use. After that the client is told to retry, as Kafka tells it at once.
const automaticTopicWait = 5 * time.Second

// internalTopic returns one of the coordinators' topics, creating it on first
// use, and fails with COORDINATOR_NOT_AVAILABLE. A new topic has its leaders,
// and the call's image has moved on to one that holds it.
func (c *call) internalTopic(name string) (*metadata.Topic, error) {
	if topic := c.image.Topic(name); topic != nil {
		return topic, nil
	}
	reason := c.createAutomatically([]string{name})
	if topic := c.image.Topic(name); topic != nil {
		return topic, nil
	}
	return nil, protocol.Errorf(kerr.CoordinatorNotAvailable, "topic %s could not be created: %s", name, reason)
}

// createAutomatically creates topics with the broker's defaults, and moves the
// call's image on. It logs what failed, and returns the last of those reasons.
func (c *call) createAutomatically(names []string) (reason string) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = request.MaxVersion()
	ctx, cancel := context.WithTimeout(c, automaticTopicWait)
	defer cancel()
	for _, name := range names {
		if mirror, claimed := c.Mirrors.Claims(ctx, name); claimed {
			reason = "mirror " + mirror + " may copy a topic of this name"
			c.refused(protocol.Errorf(kerr.UnknownTopicOrPartition, "not creating topic %q on first use: %s", name, reason))
			continue
		}
		topic := controller.AutomaticTopic(name, c.Settings(), c.image)
		if _, done := c.createHidden(topic, false); !done {
			request.Topics = append(request.Topics, topic)
		}
	}
	if len(request.Topics) == 0 && reason != "" {
		return reason
	}
	response, err := c.askController(ctx, request)
	c.image = c.Metadata.Image()
	if err != nil {
		c.refused(err)
		return err.Error()
	}
	for _, result := range response.(*kmsg.CreateTopicsResponse).Topics {
		// Another client may have asked for the topic at the same moment.
		if result.ErrorMessage != nil && result.ErrorCode != kerr.TopicAlreadyExists.Code {
			reason = *result.ErrorMessage
			c.refused(protocol.Errorf(kerr.TypedErrorForCode(result.ErrorCode), "creating topic %q on first use: %s", result.Topic, reason))
		}
	}
	return reason
}
