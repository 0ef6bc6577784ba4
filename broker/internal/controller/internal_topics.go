package controller

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// internalMinISR is the minimum ISR of transaction and share state, once they have
// that many replicas, unless their keys are set.
const internalMinISR = 2

// internalTopic names the broker keys that shape one of the coordinators' topics.
type internalTopic struct {
	name                                        string
	partitions, replicationFactor, segmentBytes setting.BrokerKey[int]
	// minISR is nil for a topic that follows the cluster's minimum.
	minISR *setting.BrokerKey[int]
	fixed  map[string]string
}

var internalTopics = []internalTopic{{
	name:              protocol.ConsumerOffsetsTopic,
	partitions:        setting.OffsetsTopicNumPartitions,
	replicationFactor: setting.OffsetsTopicReplicationFactor,
	segmentBytes:      setting.OffsetsTopicSegmentBytes,
	fixed:             map[string]string{"cleanup.policy": "compact", "compression.type": "producer"},
}, {
	name:              protocol.TransactionStateTopic,
	partitions:        setting.TransactionStateLogNumPartitions,
	replicationFactor: setting.TransactionStateLogReplicationFactor,
	segmentBytes:      setting.TransactionStateLogSegmentBytes,
	minISR:            &setting.TransactionStateLogMinISR,
	fixed:             map[string]string{"cleanup.policy": "compact", "compression.type": "uncompressed", uncleanElectionKey: "false"},
}, {
	name:              protocol.ShareGroupStateTopic,
	partitions:        setting.ShareCoordinatorStateTopicNumPartitions,
	replicationFactor: setting.ShareCoordinatorStateTopicReplicationFactor,
	segmentBytes:      setting.ShareCoordinatorStateTopicSegmentBytes,
	minISR:            &setting.ShareCoordinatorStateTopicMinISR,
	fixed:             map[string]string{"cleanup.policy": "delete", "compression.type": "producer", "retention.ms": "-1"},
}}

func findInternalTopic(name string) (internalTopic, bool) {
	at := slices.IndexFunc(internalTopics, func(topic internalTopic) bool { return topic.name == name })
	if at < 0 {
		return internalTopic{}, false
	}
	return internalTopics[at], true
}

// AutomaticTopic returns what a broker with these settings asks for when it
// creates a topic on first use, whether a coordinator's or a client's.
func AutomaticTopic(name string, settings *config.Settings, image *metadata.Image) kmsg.CreateTopicsRequestTopic {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic = name
	setOr := func(key setting.BrokerKey[int], fallback int) int {
		if key.IsSet(settings) {
			return key.Get(settings)
		}
		return fallback
	}
	internal, ok := findInternalTopic(name)
	if !ok {
		topic.NumPartitions = int32(setOr(setting.NumPartitions, useDefault))
		topic.ReplicationFactor = int16(setOr(setting.DefaultReplicationFactor, useDefault))
		if name == protocol.SchemasTopic {
			// Whoever names it first, the registry must be able to use it.
			topic.NumPartitions, topic.Configs = 1, []kmsg.CreateTopicsRequestTopicConfig{
				{Name: setting.TopicCleanupPolicy.Name, Value: new("compact")}, {Name: uncleanElectionKey, Value: new("false")},
			}
		}
		return topic
	}

	replicas := replicasOrDefault(internal.replicationFactor, settings, image)
	topic.NumPartitions, topic.ReplicationFactor = int32(internal.partitions.Get(settings)), int16(replicas)
	values := maps.Clone(internal.fixed)
	values[setting.TopicSegmentBytes.Name] = strconv.Itoa(internal.segmentBytes.Get(settings))
	if internal.minISR != nil {
		values[minISRKey] = strconv.Itoa(setOr(*internal.minISR, min(internalMinISR, replicas)))
	}
	for key, value := range values {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return topic
}

// isGrowing reports whether a coordinator's topic still waits for new replicas to catch up.
func (d *decision) isGrowing(topic *metadata.Topic) bool {
	if topic == nil || !protocol.IsInternalTopic(topic.Name) {
		return false
	}
	return slices.ContainsFunc(indexes(topic), func(index int32) bool { return len(d.partition(topic, index).Adding) > 0 })
}

// raiseInternalMinISR follows once the new replicas are in sync. Any earlier,
// it would stop the coordinator's writes until they were.
func (d *decision) raiseInternalMinISR(topic *metadata.Topic) {
	internal, _ := findInternalTopic(topic.Name)
	if internal.minISR == nil || internal.minISR.IsSet(d.Settings) || d.policy(topic).minISR(d.partition(topic, 0)) >= internalMinISR {
		return
	}
	values := make(map[string]string)
	maps.Copy(values, d.Image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name))
	values[minISRKey] = strconv.Itoa(internalMinISR)
	d.emit(&metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: topic.Name, Values: values})
}
