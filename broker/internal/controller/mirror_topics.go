package controller

import (
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// RetentionSettings decide which records a topic loses. A mirrored topic has them all
// set, so that no broker's default, now or later, removes what the source keeps.
var RetentionSettings = []string{"cleanup.policy", "retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms"}

// MirroredSettings are those that a mirrored topic takes from its source. The
// others, which concern this cluster's replicas and disks, are the user's to set.
var MirroredSettings = append([]string{
	"max.compaction.lag.ms", "min.cleanable.dirty.ratio",
	"segment.bytes", "segment.ms", "segment.jitter.ms", "segment.index.bytes", "index.interval.bytes",
	"compression.type", "compression.gzip.level", "compression.lz4.level", "compression.zstd.level",
	"max.message.bytes", "max.decompressed.message.bytes",
	"message.timestamp.type", "message.timestamp.before.max.ms", "message.timestamp.after.max.ms",
	"confluent.key.schema.validation", "confluent.key.subject.name.strategy",
	"confluent.value.schema.validation", "confluent.value.subject.name.strategy", "klamm.schema.validation",
	"errors.deadletterqueue.group.enable",
}, RetentionSettings...)

// SourceTopic is a topic as the source has it.
type SourceTopic struct {
	Name       string
	ID         protocol.UUID
	Partitions int32
	// Settings has only keys of [MirroredSettings].
	Settings map[string]string
}

// Over returns a topic's settings with the source's in place of the mirrored ones.
func (t SourceTopic) Over(local map[string]string) map[string]string {
	values := map[string]string{}
	maps.Copy(values, local)
	for _, key := range MirroredSettings {
		delete(values, key)
	}
	maps.Copy(values, t.Settings)
	return values
}

func (d *decision) followTopics(mirror *metadata.Mirror, topics []SourceTopic) (refused map[string]string) {
	refused = map[string]string{}
	for _, source := range topics {
		var err error
		_, promoted := slices.BinarySearch(mirror.Promoted, source.Name)
		switch local := d.Image.Topic(source.Name); {
		case promoted:
		case local == nil:
			err = d.createMirroredTopic(mirror, source)
		case local.Mirroring == nil || local.Mirroring.MirrorID != mirror.ID:
			err = errors.New("a topic of this name exists here")
		case local.Mirroring.State == metadata.Copying:
			err = d.followTopic(local, source)
		}
		if err != nil {
			refused[source.Name] = err.Error()
		}
	}
	return refused
}

// createMirroredTopic ties the topic to its mirror in the entry that creates it, so that it never takes a write.
func (d *decision) createMirroredTopic(mirror *metadata.Mirror, source SourceTopic) error {
	if err := checkPartitionsPerRequest(int(source.Partitions)); err != nil {
		return err
	}
	asked := kmsg.CreateTopicsRequestTopic{Topic: source.Name, NumPartitions: source.Partitions, ReplicationFactor: useDefault}
	for key, value := range source.Settings {
		asked.Configs = append(asked.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	var created kmsg.CreateTopicsResponseTopic
	if err := d.createTopic(asked, &created); err != nil {
		return err
	}
	d.emit(&metadata.MirroringRecord{TopicID: created.TopicID, Mirroring: metadata.Mirroring{MirrorID: mirror.ID, SourceID: source.ID}})
	return nil
}

func (d *decision) followTopic(local *metadata.Topic, source SourceTopic) error {
	values := source.Over(d.Image.Configs(kmsg.ConfigResourceTypeTopic, local.Name))
	err := d.checkConfigs(kmsg.ConfigResourceTypeTopic, local.Name, values)
	if err == nil {
		d.storeConfigs(kmsg.ConfigResourceTypeTopic, local.Name, values)
	}
	if int(source.Partitions) > len(local.Partitions) {
		err = errors.Join(err, d.growTopic(kmsg.CreatePartitionsRequestTopic{Topic: local.Name, Count: source.Partitions}))
	}
	return err
}

// checkNotMirrored refuses a user's partitions for a topic that takes its own from a source.
func (d *decision) checkNotMirrored(name string) error {
	if topic := d.Image.Topic(name); topic != nil && topic.ReadOnly() {
		return d.errMirrored(topic, "partitions")
	}
	return nil
}

func (d *decision) checkMirroredSettingsStay(topic *metadata.Topic, values map[string]string) error {
	if !topic.ReadOnly() {
		return nil
	}
	old := d.Image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name)
	for _, key := range MirroredSettings {
		before, was := old[key]
		if after, is := values[key]; was != is || before != after {
			return d.errMirrored(topic, key)
		}
	}
	return nil
}

func (d *decision) errMirrored(topic *metadata.Topic, what string) error {
	name := "that is gone"
	if mirror := d.Image.MirrorByID(topic.Mirroring.MirrorID); mirror != nil {
		name = mirror.Name
	}
	return protocol.Errorf(kerr.PolicyViolation, "topic %q takes its %s from the source of mirror %s; change it there, or promote the topic first", topic.Name, what, name)
}
