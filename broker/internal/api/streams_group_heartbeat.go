package api

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// StreamsGroupHeartbeat is the whole of KIP-1071's protocol: a stream thread joins with
// its topology, reports its tasks, learns its assignment and leaves with it. v1 can
// ask for the topology's description, and say that client tags are missing.
func init() {
	enter(row{key: kmsg.StreamsGroupHeartbeat, maxVersion: 1, access: perResource, serve: with((*call).streamsGroupHeartbeat, refuseStreamsGroupHeartbeat)})
}

func (c *call) streamsGroupHeartbeat(request *kmsg.StreamsGroupHeartbeatRequest) kmsg.Response {
	var response *kmsg.StreamsGroupHeartbeatResponse
	var internalTopics map[string]kmsg.TopicInfo
	err := c.checkStreamsGroupHeartbeat(request)
	if err == nil {
		response, internalTopics, err = c.Coordinator.StreamsGroupHeartbeat(c, c.groupClient(), request)
	}
	if err != nil {
		if request.MemberEpoch == 0 && protocol.ErrorCode(err) == kerr.GroupIDNotFound.Code {
			c.refused(err) // the name belongs to a group of another type, which no retry will change
		}
		c.groupCode(err)
		return refuseStreamsGroupHeartbeat(request, err)
	}

	missing := slices.IndexFunc(response.Status, func(status kmsg.StreamsGroupHeartbeatResponseStatus) bool {
		return protocol.StreamsStatus(status.StatusCode) == protocol.StreamsMissingInternalTopics
	})
	if err := c.createStreamsTopics(internalTopics, missing >= 0); err != nil && missing >= 0 {
		response.Status[missing].StatusDetail += "; " + *protocol.ErrorMessage(err)
	}
	return response
}

func (c *call) checkStreamsGroupHeartbeat(request *kmsg.StreamsGroupHeartbeatRequest) error {
	if err := c.checkStreamsProtocol(); err != nil {
		return err
	}
	if err := c.checkGroup(kmsg.ACLOperationRead, request.Group); err != nil || request.Topology == nil {
		return err
	}
	var topics []string
	for _, s := range request.Topology.Subtopologies {
		topics = append(topics, topicsOfSubtopology(s.SourceTopics, s.RepartitionSinkTopics, s.RepartitionSourceTopics, s.StateChangelogTopics)...)
	}
	for _, topic := range topics {
		if protocol.IsInternalTopic(topic) {
			return protocol.Errorf(kerr.StreamsInvalidTopology, "a topology cannot use %s, which is the broker's own", topic)
		}
		if protocol.CheckTopicName(topic) != nil {
			return protocol.Errorf(kerr.StreamsInvalidTopology, "the topology uses %.300q, which is not a valid name for a topic", topic)
		}
	}
	if i := slices.IndexFunc(topics, c.isUndescribable); i >= 0 {
		return protocol.Errorf(kerr.TopicAuthorizationFailed, "DESCRIBE on topic %q is not allowed", topics[i])
	}
	return nil
}

func (c *call) isUndescribable(topic string) bool {
	return !c.mayTopic(kmsg.ACLOperationDescribe, topic)
}

func topicsOfSubtopology(sources, sinks []string, repartitions, changelogs []kmsg.TopicInfo) []string {
	topics := slices.Concat(sources, sinks)
	for _, topic := range slices.Concat(repartitions, changelogs) {
		topics = append(topics, topic.Topic)
	}
	return topics
}

func (c *call) checkStreamsProtocol() error {
	if !slices.Contains(setting.GroupCoordinatorRebalanceProtocols.Get(c.Settings()), "streams") || c.image.Feature(metadata.StreamsVersion) < 1 {
		return protocol.Errorf(kerr.UnsupportedVersion, "streams groups are turned off by group.coordinator.rebalance.protocols or by the feature streams.version")
	}
	return nil
}

// createStreamsTopics creates a topology's internal topics with the member's own rights: all or,
// if it lacks one right, none. It returns the first failure, and the next heartbeat tries again.
//
// The group takes a topic that a reset has hidden for one that exists. Such a topic is created
// even if the group misses none, since otherwise the member would never see it.
func (c *call) createStreamsTopics(needed map[string]kmsg.TopicInfo, someMissing bool) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version, request.TimeoutMillis = MaxVersion(kmsg.CreateTopics), noTimeout
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if existing := c.Metadata.Image().Topic(name); !c.Hidden.Has(existing) && (existing != nil || !someMissing) {
			continue
		}
		if err := c.checkCreateTopic(name, 1); err != nil {
			c.refused(err)
			return err
		}
		info := needed[name]
		topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: info.NumPartitions, ReplicationFactor: info.ReplicationFactor}
		if topic.ReplicationFactor == 0 {
			topic.ReplicationFactor = -1 // the broker's default
		}
		for _, config := range info.Configs {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: config.Key, Value: &config.Value})
		}
		request.Topics = append(request.Topics, topic)
	}
	if len(request.Topics) == 0 {
		return nil
	}
	for _, result := range c.createTopics(request).(*kmsg.CreateTopicsResponse).Topics {
		// Another member may have created the topic at the same moment.
		if result.ErrorMessage != nil && result.ErrorCode != 0 && result.ErrorCode != kerr.TopicAlreadyExists.Code {
			return protocol.Errorf(kerr.TypedErrorForCode(result.ErrorCode), "creating %s failed: %s", result.Topic, *result.ErrorMessage)
		}
	}
	return nil
}

func refuseStreamsGroupHeartbeat(_ *kmsg.StreamsGroupHeartbeatRequest, err error) kmsg.Response {
	response := kmsg.NewPtrStreamsGroupHeartbeatResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), groupMessage(err)
	response.Status = []kmsg.StreamsGroupHeartbeatResponseStatus{}
	return response
}
