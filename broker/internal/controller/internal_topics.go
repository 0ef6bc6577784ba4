package controller

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Unless their keys are set, the coordinators' topics get as near to these as
// the number of brokers allows, and nearer as brokers join.
const (
	internalReplicas = 3
	internalMinISR   = 2
)

// internalTopic names the broker keys that shape one of the coordinators' topics.
type internalTopic struct {
	name string
	// prefix begins its keys for partitions, replication factor and segment size.
	prefix string
	// minISRKey is empty for a topic that follows the cluster's minimum.
	minISRKey string
	fixed     map[string]string
}

var internalTopics = []internalTopic{{
	name:   protocol.ConsumerOffsetsTopic,
	prefix: "offsets.topic.",
	fixed:  map[string]string{"cleanup.policy": "compact", "compression.type": "producer"},
}, {
	name:      protocol.TransactionStateTopic,
	prefix:    "transaction.state.log.",
	minISRKey: "transaction.state.log.min.isr",
	fixed:     map[string]string{"cleanup.policy": "compact", "compression.type": "uncompressed", uncleanElectionKey: "false"},
}, {
	name:      protocol.ShareGroupStateTopic,
	prefix:    "share.coordinator.state.topic.",
	minISRKey: "share.coordinator.state.topic.min.isr",
	fixed:     map[string]string{"cleanup.policy": "delete", "compression.type": "producer", "retention.ms": "-1"},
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
	setOr := func(key string, fallback int) int {
		if settings.IsSet(key) {
			return settings.Int(key)
		}
		return fallback
	}
	internal, ok := findInternalTopic(name)
	if !ok {
		topic.NumPartitions = int32(setOr("num.partitions", useDefault))
		topic.ReplicationFactor = int16(setOr("default.replication.factor", useDefault))
		return topic
	}

	replicas := setOr(internal.prefix+"replication.factor", min(internalReplicas, max(1, len(image.Brokers()))))
	topic.NumPartitions, topic.ReplicationFactor = int32(settings.Int(internal.prefix+"num.partitions")), int16(replicas)
	values := maps.Clone(internal.fixed)
	values["segment.bytes"] = strconv.Itoa(settings.Int(internal.prefix + "segment.bytes"))
	if internal.minISRKey != "" {
		values[minISRKey] = strconv.Itoa(setOr(internal.minISRKey, min(internalMinISR, replicas)))
	}
	for key, value := range values {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return topic
}

// raiseInternalTopics adds replicas to the coordinators' topics that were
// created in a smaller cluster.
func (d *decision) raiseInternalTopics() {
	for _, internal := range internalTopics {
		topic := d.Image.Topic(internal.name)
		if topic == nil || d.Settings.IsSet(internal.prefix+"replication.factor") {
			continue
		}
		for index := range int32(len(topic.Partitions)) {
			d.raiseReplicas(topic, index)
		}
	}
}

func (d *decision) raiseReplicas(topic *metadata.Topic, index int32) {
	partition := d.partition(topic, index)
	if len(partition.Replicas) >= min(internalReplicas, len(d.Image.Brokers())) || len(partition.Removing) > 0 {
		return
	}
	if d.placer == nil {
		d.placerFor(nil)
	}
	target := slices.Clone(partition.Replicas)
	for len(target) < internalReplicas {
		newcomer := d.placer.follower(target)
		if newcomer == nil || !newcomer.Active() {
			break
		}
		target = newcomer.join(target)
		// The nth replica is preferred in every nth partition, so that
		// coordinators spread out when preferred leaders are next restored.
		if n := len(target); int(index)%n == n-1 {
			target = union([]int32{newcomer.ID}, target...)
		}
	}
	d.change(topic, index, func(p *draft) { p.reassign(target) })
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
	if internal.minISRKey == "" || d.Settings.IsSet(internal.minISRKey) || d.policy(topic).minISR >= internalMinISR {
		return
	}
	values := make(map[string]string)
	maps.Copy(values, d.Image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name))
	values[minISRKey] = strconv.Itoa(internalMinISR)
	d.emit(&metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: topic.Name, Values: values})
}
