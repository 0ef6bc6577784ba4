package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/jsonrecord"
)

// anyPartition leaves a record's partition to the partitioner.
const anyPartition = jsonrecord.AnyPartition

const orByKey = "or pass --partition -1 to place the records by key"

// copyTarget is the topic that records are copied to, each into the partition that it came from.
type copyTarget struct {
	*session
	topic    string
	producer *kgo.Client
	// partitionCount is 0 until a record has named its partition.
	partitionCount int32
}

// admit checks that the topic has room for a record's partition, and for all of
// its source's if sourceCount says how many those are. A copy that cannot keep
// its partitions therefore fails at its first line.
func (t *copyTarget) admit(partition, sourceCount int32) error {
	needed := max(int64(sourceCount), int64(partition)+1)
	if needed <= int64(t.partitionCount) {
		return nil
	}
	// The session's context has been running while the input was awaited.
	ctx, cancel := context.WithTimeout(t.command.Context(), t.timeout)
	defer cancel()
	_ = t.producer.Flush(ctx) // earlier lines may be creating the topic; if time runs out, the next call says so
	detail, err := admin.Topic(ctx, t.admin, t.topic)
	t.partitionCount = int32(len(detail.Partitions))
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.partitionCount, err = t.create(ctx, sourceCount)
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot keep its partition: %w", err)
	case needed > int64(t.partitionCount):
		return fmt.Errorf("cannot keep its partition: that takes %d partitions, and topic %s has %d\nadd them with klamm topics alter %[2]s -p %[1]d, %[4]s",
			needed, t.topic, t.partitionCount, orByKey)
	case sourceCount > 0 && sourceCount < t.partitionCount:
		t.note("The records keep their partitions. Topic %s has %d where their source has %d, so later records with the same keys may go to others; --partition -1 places the copy by key.",
			t.topic, t.partitionCount, sourceCount)
	}
	return nil
}

// create stands in for the cluster's own creation of a missing topic, which would give it num.partitions.
func (t *copyTarget) create(ctx context.Context, partitionCount int32) (int32, error) {
	if partitionCount == 0 {
		return 0, fmt.Errorf("topic %s does not exist, and the line has no partitionCount to create it with\ncreate it with klamm topics create %[1]s -p PARTITIONS, %s", t.topic, orByKey)
	}
	if t.forbidsAutoCreation(ctx) {
		return 0, fmt.Errorf("topic %s does not exist, and auto.create.topics.enable is false\ncreate it with klamm topics create %[1]s -p %d", t.topic, partitionCount)
	}
	created, err := t.admin.CreateTopic(ctx, partitionCount, -1, nil, t.topic)
	if errors.Is(err, kerr.TopicAlreadyExists) { // another copy got there first
		return t.awaitTopic(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("creating topic %s with %d partitions: %w", t.topic, partitionCount, admin.Explained(err, created.ErrMessage))
	}
	return partitionCount, nil
}

// awaitTopic returns the partition count of a topic that the controller has, once a broker has heard of it.
func (t *copyTarget) awaitTopic(ctx context.Context) (int32, error) {
	for {
		detail, err := admin.Topic(ctx, t.admin, t.topic)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) || !admin.Pause(ctx) {
			return int32(len(detail.Partitions)), err
		}
	}
}

// forbidsAutoCreation is false where the setting cannot be read. The cluster's ACLs then decide.
func (t *copyTarget) forbidsAutoCreation(ctx context.Context) bool {
	brokers, err := t.admin.ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return false
	}
	resources, _ := t.admin.DescribeBrokerConfigs(ctx, brokers[0].NodeID)
	for _, resource := range resources {
		for _, config := range resource.Configs {
			if config.Key == "auto.create.topics.enable" {
				return config.MaybeValue() == "false"
			}
		}
	}
	return false
}

// partitioner sends a record to the partition that it names. One with
// anyPartition goes by key, or in runs of 64 KiB, as by the client's default.
type partitioner struct{ kgo.TopicBackupPartitioner }

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return partitioner{kgo.UniformBytesPartitioner(64<<10, true, true, nil).ForTopic(topic).(kgo.TopicBackupPartitioner)}
}

func (p partitioner) RequiresConsistency(record *kgo.Record) bool {
	return record.Partition != anyPartition || p.TopicBackupPartitioner.RequiresConsistency(record)
}

func (p partitioner) PartitionByBackup(record *kgo.Record, count int, backlog kgo.TopicBackupIter) int {
	if record.Partition != anyPartition {
		return int(record.Partition)
	}
	return p.TopicBackupPartitioner.PartitionByBackup(record, count, backlog)
}
