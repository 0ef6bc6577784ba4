package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/protocol"
)

// ErrOpenTransaction is wrapped by the error for a partition whose end lies behind an open transaction.
var ErrOpenTransaction = errors.New("a transaction is still open")

// End follows a consumer to the high watermarks that its partitions had when it began.
// The client should keep control records, as a partition often ends with one. A nil
// End is never reached.
type End struct {
	// Group is the consumer's, if it has one, and Committed says that it reads only committed records.
	Group     string
	Committed bool
	// Patience is how long to wait once all that is left is held up, as by an open
	// transaction or an offline partition. Waiting is told when that wait begins.
	Patience time.Duration
	Waiting  func(obstacle error)
	// Until, where it has a partition, is an earlier end.
	Until kadm.Offsets

	left map[protocol.TopicPartition]*stretch
	// heldSince is zero while the consumer can get on.
	heldSince time.Time
}

type stretch struct{ next, end int64 }

// Find sets the ends of the partitions in starts.
func (e *End) Find(ctx context.Context, client *kgo.Client, starts kadm.Offsets) error {
	logs := admin.DescribeLogs(ctx, client, starts.TopicsSet())
	e.left = map[protocol.TopicPartition]*stretch{}
	for name, log := range logs {
		e.left[name] = &stretch{end: log.HighWatermark}
		if until, ok := e.Until.Lookup(name.Topic, name.Partition); ok {
			e.left[name].end = min(log.HighWatermark, until.At)
		}
		e.advance(name, starts[name.Topic][name.Partition].At)
	}
	return logs.Err()
}

func (e *End) reached() bool { return e != nil && len(e.left) == 0 }

func (e *End) advance(name protocol.TopicPartition, next int64) {
	s := e.left[name]
	if s == nil {
		return
	}
	if next > s.next {
		s.next, e.heldSince = next, time.Time{}
	}
	if s.next >= s.end {
		delete(e.left, name)
	}
}

// keep drops the records that lie beyond the end. It fetches no more of their
// partitions, since a busy one would leave no silence in which to ask about the others.
func (e *End) keep(client *kgo.Client, records []*kgo.Record) []*kgo.Record {
	if e == nil {
		return records
	}
	var finished kadm.TopicsSet
	records = slices.DeleteFunc(records, func(record *kgo.Record) bool {
		name := protocol.TopicPartition{Topic: record.Topic, Partition: record.Partition}
		beyond := e.left[name] == nil || record.Offset >= e.left[name].end
		if e.advance(name, record.Offset+1); beyond {
			finished.Add(name.Topic, name.Partition)
		}
		return beyond
	})
	for _, topic := range finished.Sorted() {
		client.PauseFetchPartitions(map[string][]int32{topic.Topic: topic.Partitions})
	}
	return records
}

// skipUnreadable moves past what the client will never hand over: records that
// were aborted, compacted or deleted, or read by another member of the group.
// Silence alone proves nothing, so it asks. It fails once its patience has run out.
func (e *End) skipUnreadable(ctx context.Context, client *kgo.Client) error {
	if e == nil {
		return nil
	}
	asked := time.Now()
	logs, err := e.remainingLogs(ctx, client)
	if err != nil {
		return err
	}
	var obstacles []error
	for _, log := range logs.Sorted() {
		switch obstacle := e.skipIn(ctx, client, log); {
		case errors.Is(obstacle, kerr.UnknownTopicOrPartition):
			return obstacle
		case obstacle != nil:
			s := e.left[log.Name]
			obstacles = append(obstacles, fmt.Errorf("stopped at offset %d of %d: %w", s.next, s.end, obstacle))
		}
	}
	switch {
	case e.reached() || len(obstacles) < len(e.left):
		e.heldSince = time.Time{}
	case e.heldSince.IsZero():
		e.heldSince = asked
		e.Waiting(obstacles[0])
	case time.Since(e.heldSince) >= e.Patience:
		return admin.JoinFirst(obstacles)
	}
	return nil
}

// remainingLogs moves on to the group's commits, and describes the logs that are then left.
func (e *End) remainingLogs(ctx context.Context, client *kgo.Client) (admin.Logs, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Patience)
	defer cancel()
	if e.Group != "" {
		commits, err := admin.Committed(ctx, kadm.NewClient(client), kadm.ListedGroup{Group: e.Group})
		if err != nil {
			return nil, fmt.Errorf("group %s: %w", e.Group, err)
		}
		commits.Each(func(c kadm.Offset) { e.advance(protocol.TopicPartition{Topic: c.Topic, Partition: c.Partition}, c.At) })
	}
	var partitions kadm.TopicsSet
	for name := range e.left {
		partitions.Add(name.Topic, name.Partition)
	}
	return admin.DescribeLogs(ctx, client, partitions), nil
}

// skipIn returns what keeps the consumer from a partition's end, if anything does.
func (e *End) skipIn(ctx context.Context, client *kgo.Client, log *admin.Log) (obstacle error) {
	if log.Err != nil {
		return log.Err
	}
	ctx, cancel := context.WithTimeout(ctx, e.Patience)
	defer cancel()
	next, err := log.FirstUnread(ctx, client, e.left[log.Name].next, e.Committed)
	switch e.advance(log.Name, next); {
	case e.left[log.Name] == nil:
		return nil
	case err == nil && next >= log.HighWatermark:
		return fmt.Errorf("partition %s was truncated, and now ends at offset %d", log.Name, log.HighWatermark)
	case err == nil && next >= log.LastStable && e.Committed:
		return fmt.Errorf("%w in partition %s, from offset %d on", ErrOpenTransaction, log.Name, log.LastStable)
	}
	return err
}
