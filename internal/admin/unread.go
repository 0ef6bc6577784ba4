package admin

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/lag"
	"github.com/klamm/klamm/protocol"
)

// parallelSearches bounds the partitions that are read at one time.
const parallelSearches = 16

// FirstUnread returns an offset below which, from a position on, a consumer would be handed no record.
func (l *Log) FirstUnread(ctx context.Context, client *kgo.Client, position int64, committed bool) (int64, error) {
	offsets, isolation := l.Log, int8(readCommitted)
	if !committed {
		offsets.LastStable, isolation = offsets.HighWatermark, readUncommitted
	}
	unread, err := offsets.FirstUnread(position, func(offset int64, maxBytes int) ([]byte, []lag.Aborted, error) {
		return l.fetch(ctx, client, offset, maxBytes, isolation)
	})
	if err != nil {
		return unread.Offset, fmt.Errorf("partition %s: %w", l.Name, err)
	}
	return unread.Offset, nil
}

func (l *Log) fetch(ctx context.Context, client *kgo.Client, offset int64, maxBytes int, isolation int8) (batches []byte, aborted []lag.Aborted, err error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = l.Name.Partition, offset, int32(maxBytes)
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = isolation
	request.Topics = []kmsg.FetchRequestTopic{{Topic: l.Name.Topic, TopicID: l.topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	for {
		response, err := request.RequestWith(ctx, client.Broker(int(l.leader)))
		if err != nil {
			return nil, nil, err
		}
		answered := len(response.Topics) == 1 && len(response.Topics[0].Partitions) == 1
		// A quota has a broker answer with nothing. The client waits the delay out before the next request.
		if response.ThrottleMillis > 0 && (!answered || len(response.Topics[0].Partitions[0].RecordBatches) == 0) {
			continue
		}
		if !answered {
			return nil, nil, errNoAnswer
		}
		fetched := response.Topics[0].Partitions[0]
		for _, transaction := range fetched.AbortedTransactions {
			aborted = append(aborted, lag.Aborted{ProducerID: transaction.ProducerID, FirstOffset: transaction.FirstOffset})
		}
		return fetched.RecordBatches, aborted, kerr.ErrorForCode(fetched.ErrorCode)
	}
}

// Lag is a group's place with its lag, by the rule of package lag.
type Lag struct {
	Place
	// Count is nil if it is not known.
	Count *int64
	// Forbidden says that the client may not read the topic, so Count includes any markers and aborted records.
	Forbidden bool
}

// Lags is [Group.Places] with the lag of each. An error may come with what could be learned.
func (g Group) Lags(ctx context.Context, client *kgo.Client) ([]Lag, error) {
	places, err := g.Places(ctx, client)
	lags, failures := make([]Lag, len(places)), make([]error, len(places))
	slots := make(chan struct{}, parallelSearches)
	var searching sync.WaitGroup
	for i, place := range places {
		// A share group has no claim on a partition's records until it has a start offset.
		if lags[i].Place = place; place.End == nil || place.Committed == nil && TypeOf(g.ListedGroup) == protocol.ShareGroup {
			continue
		}
		slots <- struct{}{}
		searching.Go(func() {
			failures[i] = lags[i].measure(ctx, client)
			<-slots
		})
	}
	searching.Wait()
	return lags, errors.Join(err, JoinFirst(failures))
}

func (l *Lag) measure(ctx context.Context, client *kgo.Client) error {
	for {
		position := l.log.Start
		if l.Committed != nil {
			position = *l.Committed
		}
		first, err := l.log.FirstUnread(ctx, client, position, true)
		l.Forbidden = errors.Is(err, kerr.TopicAuthorizationFailed)
		if err == nil || l.Forbidden || errors.Is(err, kerr.CorruptMessage) {
			l.Count, l.End = new(l.log.Count(first)), &l.log.HighWatermark
			return nil
		}
		// The leader may have moved, or retention moved the log's start, since the offsets were listed.
		if passes := kerr.IsRetriable(err) || errors.Is(err, kerr.OffsetOutOfRange); !passes || !Pause(ctx) {
			return err
		}
		if l.log = DescribeLogs(ctx, client, kadm.TopicsSet{l.Topic: {l.Partition: {}}})[l.log.Name]; l.log.Err != nil {
			return l.log.Err
		}
	}
}
