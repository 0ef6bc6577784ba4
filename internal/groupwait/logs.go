package groupwait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/lag"
	"github.com/klamm/klamm/protocol"
)

// searchInterval is how soon a record that stood in the way is looked for again while the
// position stays: it may have been compacted, deleted or aborted meanwhile.
const searchInterval = 50 * time.Millisecond

// A question of ListOffsets.
type question struct {
	timestamp int64
	replicaID int32
	isolation int8
}

const readCommitted = 1

var (
	logStart   = question{timestamp: -2, replicaID: -1}
	lastStable = question{timestamp: -1, replicaID: -1, isolation: readCommitted}
	// A record written with acks=1 is acknowledged before the high watermark passes it. Only
	// the replica id for debugging is told of the log's real end.
	logEnd = question{timestamp: -1, replicaID: -2}
)

// log is what a wait knows of one partition's log.
type log struct {
	topicID     [16]byte
	leaderEpoch int32
	// end is what the group must reach.
	start, end int64
	// No record lies from offset from up to unread, as a search at a time found.
	from, unread int64
	searched     time.Time
	// obstacle says why the search stopped, unless that was a record.
	obstacle string
}

func (l *log) isClearFrom(position int64) bool { return position >= l.from && l.unread >= l.end }

// takeEnds notes the end of each log that has none yet. An end that is taken late is no lower, so it is safe.
func (w *waiter) takeEnds(ctx context.Context, partitions []partition) (err error) {
	byLeader := map[int32][]partition{}
	for _, p := range partitions {
		if l := w.logs[p.TopicPartition]; l == nil || l.topicID != p.topicID || l.leaderEpoch < p.leaderEpoch {
			byLeader[p.leader] = append(byLeader[p.leader], p)
		}
	}
	for _, led := range byLeader {
		starts, startsErr := w.listOffsets(ctx, led, logStart)
		ends, endsErr := w.listOffsets(ctx, led, logEnd)
		err = cmp.Or(err, startsErr, endsErr)
		for _, p := range led {
			if !starts.has(p.TopicPartition) || !ends.has(p.TopicPartition) {
				continue
			}
			end := ends[p.TopicPartition]
			if l := w.logs[p.TopicPartition]; l != nil && l.topicID == p.topicID {
				end = min(end, l.end) // a new leader may lack records that were never replicated
			}
			w.logs[p.TopicPartition] = &log{topicID: p.topicID, leaderEpoch: p.leaderEpoch, start: starts[p.TopicPartition], end: end}
		}
	}
	return err
}

// listOffsets asks about partitions that have one leader. An error may come with the offsets of the others.
func (w *waiter) listOffsets(ctx context.Context, partitions []partition, q question) (offsets, error) {
	if partitions[0].leader < 0 {
		return nil, fmt.Errorf("partition %s has no leader", partitions[0].TopicPartition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID, request.IsolationLevel = q.replicaID, q.isolation
	for i, p := range partitions {
		if i == 0 || partitions[i-1].Topic != p.Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.Topic})
		}
		topic, asked := &request.Topics[len(request.Topics)-1], kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.CurrentLeaderEpoch, asked.Timestamp = p.Partition, p.leaderEpoch, q.timestamp
		topic.Partitions = append(topic.Partitions, asked)
	}
	response, err := ask[*kmsg.ListOffsetsResponse](ctx, w, partitions[0].leader, 7, request)
	if err != nil {
		return nil, err
	}
	found := offsets{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			name := protocol.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
			if failure := kerr.ErrorForCode(p.ErrorCode); failure != nil {
				err = fmt.Errorf("partition %s: %w", name, failure)
			} else if p.Offset >= 0 {
				found[name] = p.Offset
			}
		}
	}
	for _, p := range partitions {
		if err == nil && !found.has(p.TopicPartition) {
			err = fmt.Errorf("partition %s: %w", p.TopicPartition, errLeftOut)
		}
	}
	return found, err
}

// isBehind reports whether a record that a consumer would be handed may lie between a position and the end.
func (w *waiter) isBehind(ctx context.Context, p partition, position int64) (bool, error) {
	l := w.logs[p.TopicPartition]
	if position = max(position, l.start); position >= l.end || l.isClearFrom(position) {
		return false, nil
	}
	if position < l.from || position > l.unread {
		l.from, l.unread = position, position
	} else if time.Since(l.searched) < searchInterval {
		return true, nil
	}
	starts, err := w.listOffsets(ctx, []partition{p}, logStart)
	if err != nil {
		return false, err
	}
	stables, err := w.listOffsets(ctx, []partition{p}, lastStable)
	if err != nil {
		return false, err
	}
	bounds := lag.Log{Start: starts[p.TopicPartition], LastStable: min(stables[p.TopicPartition], l.end)}
	unread, err := bounds.FirstUnread(l.unread, func(offset int64, maxBytes int) ([]byte, []lag.Aborted, error) {
		return w.fetch(ctx, p, offset, maxBytes)
	})
	switch l.obstacle = ""; {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		l.obstacle = "without Read on the topic, transaction markers and aborted records count too"
	case err != nil:
		return false, err
	case unread.Offset >= bounds.LastStable:
		l.obstacle = fmt.Sprintf("from offset %d on they are in an open transaction, or not yet replicated", bounds.LastStable)
	}
	l.start, l.unread, l.searched = bounds.Start, unread.Offset, time.Now()
	return l.unread < l.end, nil
}

func (w *waiter) fetch(ctx context.Context, p partition, offset int64, maxBytes int) (batches []byte, aborted []lag.Aborted, err error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.CurrentLeaderEpoch, asked.FetchOffset, asked.PartitionMaxBytes = p.Partition, p.leaderEpoch, offset, int32(maxBytes)
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.IsolationLevel = -1, readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.Topic, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := ask[*kmsg.FetchResponse](ctx, w, p.leader, 12, request)
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, nil, err // a quota has a broker answer with nothing, which ends the search for now
	}
	fetched := response.Topics[0].Partitions[0]
	for _, transaction := range fetched.AbortedTransactions {
		aborted = append(aborted, lag.Aborted{ProducerID: transaction.ProducerID, FirstOffset: transaction.FirstOffset})
	}
	return fetched.RecordBatches, aborted, kerr.ErrorForCode(fetched.ErrorCode)
}
