package api

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// maxHiddenPartitions bounds those of the hidden topics. Past it, the longest hidden are deleted.
const maxHiddenPartitions = 1000

// HiddenTopics are those that a reset has removed. To a new client they do not exist. But a client
// that stayed connected remembers a topic's id, its offsets and its sequences, and would fail or skip
// records on a new topic of that name. So the emptied topic stays, and returns when it is created or written to.
//
// All brokers of a throwaway cluster share one. A nil one hides nothing.
type HiddenTopics struct {
	mu sync.Mutex
	// since says when each was hidden. The map is replaced, and never modified.
	since atomic.Pointer[map[protocol.UUID]time.Time]
}

func (h *HiddenTopics) load() map[protocol.UUID]time.Time {
	if h != nil {
		if since := h.since.Load(); since != nil {
			return *since
		}
	}
	return nil
}

// Hide makes these the hidden topics, and returns those of them that should be deleted instead.
func (h *HiddenTopics) Hide(topics []*metadata.Topic) (excess []*metadata.Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	old, since, now := h.load(), map[protocol.UUID]time.Time{}, time.Now()
	for _, topic := range topics {
		since[topic.ID] = cmp.Or(old[topic.ID], now)
	}
	h.since.Store(&since)
	partitions := 0
	for _, topic := range slices.SortedFunc(slices.Values(topics), func(a, b *metadata.Topic) int { return since[b.ID].Compare(since[a.ID]) }) {
		if partitions += len(topic.Partitions); partitions > maxHiddenPartitions {
			excess = append(excess, topic)
		}
	}
	return excess
}

// Has reports whether a topic, which may be nil, is hidden.
func (h *HiddenTopics) Has(topic *metadata.Topic) bool {
	return topic != nil && !h.load()[topic.ID].IsZero()
}

func (h *HiddenTopics) reveal(topic *metadata.Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	since := maps.Clone(h.load())
	delete(since, topic.ID)
	h.since.Store(&since)
}

// From returns an image as a connection sees it that was opened at some time: without the topics that were hidden by then.
// The zero time leaves out all of them.
func (h *HiddenTopics) From(image *metadata.Image, opened time.Time) *metadata.Image {
	since := h.load()
	if len(since) == 0 {
		return image
	}
	return image.Without(func(topic *metadata.Topic) bool {
		hidden, ok := since[topic.ID]
		return ok && (opened.IsZero() || !opened.Before(hidden))
	})
}

// hideTopics comes before a request's handler. Fetches and groups see every topic, so that a running consumer keeps its place.
func (c *call) hideTopics(request kmsg.Request) {
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		for _, written := range request.Topics {
			if topic := cmp.Or(c.image.Topic(written.Topic), c.image.TopicByID(written.TopicID)); c.Hidden.Has(topic) && c.has(kmsg.ACLOperationWrite, kmsg.ACLResourceTypeTopic, topic.Name) {
				c.Hidden.reveal(topic)
			}
		}
	case *kmsg.MetadataRequest:
		// A client that was there before may go on asking for a topic by name.
		var opened time.Time
		if len(request.Topics) > 0 {
			opened = c.Conn.Opened
		}
		c.image = c.Hidden.From(c.image, opened)
	case *kmsg.DescribeTopicPartitionsRequest, *kmsg.DescribeConfigsRequest, *kmsg.ListConfigResourcesRequest:
		c.image = c.Hidden.From(c.image, time.Time{})
	}
}

// createHidden answers for a topic whose name a hidden one has. That one returns with the new settings if it has the
// shape that is asked for. Otherwise it is deleted, and answered is false, as it is for any other name.
func (c *call) createHidden(asked kmsg.CreateTopicsRequestTopic, validateOnly bool) (result kmsg.CreateTopicsResponseTopic, answered bool) {
	hidden := c.Metadata.Image().Topic(asked.Topic)
	if !c.Hidden.Has(hidden) {
		return result, false
	}
	// Under a name that is free, the controller says what it would make of the request.
	trial := &kmsg.CreateTopicsRequest{Version: MaxVersion(kmsg.CreateTopics), ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestTopic{asked}}
	trial.Topics[0].Topic = hidden.ID.String()
	response, err := c.Forwarder.Ask(c, trial)
	if err != nil {
		return uncreatedTopic(asked.Topic, err), true
	}
	result = response.(*kmsg.CreateTopicsResponse).Topics[0]
	if result.Topic = asked.Topic; result.ErrorCode != 0 || validateOnly {
		return result, true
	}
	if len(asked.ReplicaAssignment) > 0 || int(result.NumPartitions) != len(hidden.Partitions) || int(result.ReplicationFactor) != len(hidden.Partitions[0].Replicas) {
		deletion := &kmsg.DeleteTopicsRequest{Version: MaxVersion(kmsg.DeleteTopics), Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: hidden.ID}}}
		_, err := c.Forwarder.Ask(c, deletion)
		return uncreatedTopic(asked.Topic, err), err != nil
	}
	settings := kmsg.AlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: asked.Topic}
	for _, config := range asked.Configs {
		settings.Configs = append(settings.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: config.Name, Value: config.Value})
	}
	if response, err = c.Forwarder.Ask(c, &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{settings}}); err == nil {
		err = kerr.ErrorForCode(response.(*kmsg.AlterConfigsResponse).Resources[0].ErrorCode)
	}
	if err != nil {
		return uncreatedTopic(asked.Topic, err), true
	}
	c.Hidden.reveal(hidden)
	result.TopicID = hidden.ID
	return result, true
}
