package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/protocol"
)

// End follows a consumer to where its partitions ended when it began. The client
// should keep control records, as a partition often ends with one. A nil End is
// never reached.
type End struct {
	left      map[protocol.TopicPartition]*stretch
	group     string
	committed bool
}

type stretch struct{ next, end int64 }

// NewEnd finds the ends of the partitions in starts. Group is the consumer's, if
// it has one, and committed says that it reads only committed records.
func NewEnd(ctx context.Context, client *kadm.Client, starts kadm.Offsets, group string, committed bool) (*End, error) {
	list := client.ListEndOffsets
	if committed {
		list = client.ListCommittedOffsets
	}
	ends, err := list(ctx, starts.TopicsSet().Topics()...)
	e := &End{left: map[protocol.TopicPartition]*stretch{}, group: group, committed: committed}
	starts.Each(func(start kadm.Offset) {
		name, end := protocol.TopicPartition{Topic: start.Topic, Partition: start.Partition}, ends[start.Topic][start.Partition]
		if end.Err != nil {
			err = fmt.Errorf("%s-%d: %w", start.Topic, start.Partition, end.Err)
		}
		e.left[name] = &stretch{end: end.Offset}
		e.advance(name, start.At)
	})
	return e, err
}

func (e *End) reached() bool { return e != nil && len(e.left) == 0 }

func (e *End) advance(name protocol.TopicPartition, next int64) {
	if s := e.left[name]; s != nil {
		if s.next = max(s.next, next); s.next >= s.end {
			delete(e.left, name)
		}
	}
}

// keep drops the records that lie beyond the end.
func (e *End) keep(records []*kgo.Record) []*kgo.Record {
	if e == nil {
		return records
	}
	return slices.DeleteFunc(records, func(record *kgo.Record) bool {
		name := protocol.TopicPartition{Topic: record.Topic, Partition: record.Partition}
		beyond := e.left[name] == nil || record.Offset >= e.left[name].end
		e.advance(name, record.Offset+1)
		return beyond
	})
}

// skipUnreadable moves past what the client will never hand over: records that
// were aborted, compacted or deleted, or read by another member of the group.
// Silence alone proves nothing, so it asks.
func (e *End) skipUnreadable(ctx context.Context, client *kgo.Client) error {
	if e == nil {
		return nil
	}
	admin := kadm.NewClient(client)
	if e.group != "" {
		commits, err := admin.FetchOffsets(ctx, e.group)
		if err != nil {
			return err
		}
		commits.Each(func(c kadm.OffsetResponse) {
			e.advance(protocol.TopicPartition{Topic: c.Topic, Partition: c.Partition}, c.At)
		})
	}
	for name, s := range e.left {
		topics, err := admin.ListTopicsWithInternal(ctx, name.Topic)
		if err = cmp.Or(err, topics.Error()); err != nil {
			return err
		}
		e.advance(name, e.nextRecord(ctx, client, topics[name.Topic], name.Partition, s.next))
	}
	return nil
}

// nextRecord returns an offset below which, from the given one, there is nothing to print.
func (e *End) nextRecord(ctx context.Context, client *kgo.Client, topic kadm.TopicDetail, index int32, from int64) int64 {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = index, from, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	options := kgo.ProcessFetchPartitionOpts{Offset: from, Topic: topic.Topic, Partition: index}
	if e.committed {
		request.IsolationLevel, options.IsolationLevel = 1, kgo.ReadCommitted()
	}
	response, err := request.RequestWith(ctx, client.Broker(int(topic.Partitions[index].Leader)))
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return from // the leader may be moving; the next silence asks again
	}
	fetched := &response.Topics[0].Partitions[0]
	if fetched.ErrorCode == kerr.OffsetOutOfRange.Code {
		starts, _ := kadm.NewClient(client).ListStartOffsets(ctx, topic.Topic) // as above
		return starts[topic.Topic][index].Offset
	}
	processed, next := kgo.ProcessFetchPartition(options, fetched, connect.Decompressor{}, nil)
	switch {
	case len(processed.Records) > 0:
		return processed.Records[0].Offset
	case processed.Err != nil: // the consumer meets it too, and reports it
		return from
	case fetched.ErrorCode == 0 && len(fetched.RecordBatches) == 0 && response.ThrottleMillis == 0:
		return fetched.LastStableOffset
	}
	return next
}
