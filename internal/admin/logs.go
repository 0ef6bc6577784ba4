package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/lag"
	"github.com/klamm/klamm/protocol"
)

// ErrOffline is wrapped by the error for a partition that has no leader.
var ErrOffline = errors.New("is offline")

// The timestamps with which ListOffsets asks for the ends of a log, and Fetch's isolation levels.
const (
	latest, earliest               = -1, -2
	readUncommitted, readCommitted = 0, 1
)

// Log is a partition's offsets and where to read it, or else why those are not known.
type Log struct {
	lag.Log
	Name protocol.TopicPartition
	// Err names the partition.
	Err error

	topicID kadm.TopicID
	leader  int32
}

// Logs has an entry for each partition that was asked about.
type Logs map[protocol.TopicPartition]*Log

// Of returns a partition's entry.
func (l Logs) Of(topic string, partition int32) *Log {
	return l[protocol.TopicPartition{Topic: topic, Partition: partition}]
}

// Sorted returns the logs in order of topic and partition.
func (l Logs) Sorted() []*Log {
	return slices.SortedFunc(maps.Values(l), func(a, b *Log) int {
		return cmp.Or(cmp.Compare(a.Name.Topic, b.Name.Topic), cmp.Compare(a.Name.Partition, b.Name.Partition))
	})
}

// Err names the partitions whose offsets are not known.
func (l Logs) Err() error {
	var failures []error
	for _, log := range l.Sorted() {
		failures = append(failures, log.Err)
	}
	return JoinFirst(failures)
}

// DescribeLogs asks about these partitions alone, where kadm would ask about all
// of their topics' and so fail for one that is offline and not wanted.
func DescribeLogs(ctx context.Context, client *kgo.Client, partitions kadm.TopicsSet) Logs {
	logs := Logs{}
	if len(partitions) == 0 {
		return logs
	}
	topics, err := kadm.NewClient(client).ListTopicsWithInternal(ctx, partitions.Topics()...)
	partitions.Each(func(topic string, partition int32) {
		detail, exists := topics[topic].Partitions[partition]
		log := &Log{Name: protocol.TopicPartition{Topic: topic, Partition: partition}, topicID: topics[topic].ID, leader: detail.Leader}
		switch failure := cmp.Or(err, topics[topic].Err); {
		case failure != nil:
			log.fail(failure)
		case !exists:
			log.fail(kerr.UnknownTopicOrPartition)
		case detail.Leader < 0:
			log.Err = offline(detail)
		}
		logs[log.Name] = log
	})

	// They are asked together, so that a leader that never answers uses up no other's time.
	var starts, stables, ends listed
	var asking sync.WaitGroup
	asking.Go(func() { starts = logs.list(ctx, client, earliest, readUncommitted) })
	asking.Go(func() { stables = logs.list(ctx, client, latest, readCommitted) })
	asking.Go(func() { ends = logs.list(ctx, client, latest, readUncommitted) })
	asking.Wait()
	for name, log := range logs {
		log.fail(cmp.Or(starts[name].err, stables[name].err, ends[name].err))
		end := ends[name].offset
		log.Log = lag.Log{Start: min(starts[name].offset, end), LastStable: min(stables[name].offset, end), HighWatermark: end}
	}
	return logs
}

func offline(partition kadm.PartitionDetail) error {
	return fmt.Errorf("partition %s-%d %w: none of its replicas, on brokers %v, can lead it", partition.Topic, partition.Partition, ErrOffline, partition.Replicas)
}

// fail keeps the first cause that is not nil.
func (l *Log) fail(cause error) {
	if l.Err == nil && cause != nil {
		l.Err = fmt.Errorf("partition %s: %w", l.Name, cause)
	}
}

type listed map[protocol.TopicPartition]listedOffset

type listedOffset struct {
	offset int64
	err    error
}

// list sends ListOffsets for the logs that have no error.
func (l Logs) list(ctx context.Context, client *kgo.Client, timestamp int64, isolation int8) listed {
	results, byTopic := listed{}, map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for name, log := range l {
		if log.Err == nil {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.Timestamp = name.Partition, timestamp
			byTopic[name.Topic] = append(byTopic[name.Topic], partition)
			results[name] = listedOffset{err: errNoAnswer}
		}
	}
	if len(results) == 0 {
		return results
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: partitions})
	}
	for _, shard := range client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			for _, topic := range shard.Req.(*kmsg.ListOffsetsRequest).Topics {
				for _, p := range topic.Partitions {
					results[protocol.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = listedOffset{err: shard.Err}
				}
			}
			continue
		}
		for _, topic := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range topic.Partitions {
				results[protocol.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = listedOffset{p.Offset, kerr.ErrorForCode(p.ErrorCode)}
			}
		}
	}
	return results
}
