package copier

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

const (
	partitionMaxBytes = 4 << 20
	// lastVersionByName is the last Fetch that does not need topic ids.
	lastVersionByName = 12
)

// position is what a fetch asks of one partition.
type position struct {
	offset int64
	// lastEpoch is the source's leader epoch of the batch before offset, or -1.
	lastEpoch int32
}

// session is a fetch session (KIP-227), in which a request names only the partitions whose
// position has changed. The zero value asks for a new one.
type session struct {
	id, epoch int32
	// sent is what the source remembers.
	sent map[*cursor]position
}

// restart has the next request close the session, and name every partition in a new one.
func (s *session) restart() { s.epoch = 0 }

// request returns a fetch of all these cursors, each at its present position.
func (s *session) request(cursors []*cursor, maxBytes int32, maxWait time.Duration) *kmsg.FetchRequest {
	request := newFetch(maxBytes, maxWait)
	request.SessionID, request.SessionEpoch = s.id, s.epoch
	before := s.sent
	if s.epoch == 0 {
		before = nil
	}
	s.sent = make(map[*cursor]position, len(cursors))
	for _, c := range cursors {
		at := c.position()
		if old, known := before[c]; !known || old != at {
			addToFetch(request, c, at)
		}
		s.sent[c] = at
	}
	for c := range before {
		if _, kept := s.sent[c]; !kept {
			request.ForgottenTopics = append(request.ForgottenTopics,
				kmsg.FetchRequestForgottenTopic{Topic: c.Topic, TopicID: c.route.topicID, Partitions: []int32{c.Partition}})
		}
	}
	return request
}

// answered takes the response to the last request. A source that has no room for a session names none.
func (s *session) answered(response *kmsg.FetchResponse) {
	if s.id = response.SessionID; s.id == 0 {
		s.epoch = 0
	} else {
		s.epoch = s.epoch%math.MaxInt32 + 1
	}
}

// newFetch returns a read_uncommitted fetch outside any session.
func newFetch(maxBytes int32, maxWait time.Duration) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 1, maxBytes, int32(maxWait.Milliseconds())
	return request
}

func addToFetch(request *kmsg.FetchRequest, c *cursor, at position) {
	if last := len(request.Topics) - 1; last < 0 || request.Topics[last].Topic != c.Topic {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: c.Topic, TopicID: c.route.topicID})
	}
	part := kmsg.NewFetchRequestTopicPartition()
	part.Partition, part.CurrentLeaderEpoch, part.PartitionMaxBytes = c.Partition, c.route.leaderEpoch, partitionMaxBytes
	part.FetchOffset, part.LastFetchedEpoch = at.offset, at.lastEpoch
	topic := &request.Topics[len(request.Topics)-1]
	topic.Partitions = append(topic.Partitions, part)
}

// fetchByName keeps the client from choosing a version that needs topic ids.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return lastVersionByName }

// fetched is a response, with its partitions by name or by id, as its version has them.
type fetched struct {
	*kmsg.FetchResponse
	parts map[fetchKey]*kmsg.FetchResponseTopicPartition
	bytes int
}

type fetchKey struct {
	topic     string
	topicID   protocol.UUID
	partition int32
}

func sendFetch(ctx context.Context, broker kmsg.Requestor, request *kmsg.FetchRequest, byID bool) (*fetched, error) {
	var sent kmsg.Request = request
	if !byID {
		sent = fetchByName{request}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout) // which covers a wait that the source's quota asks for
	defer cancel()
	response, err := broker.Request(ctx, sent)
	if err != nil {
		return nil, fmt.Errorf("the source's leader does not answer: %w", err)
	}
	f := &fetched{FetchResponse: response.(*kmsg.FetchResponse), parts: map[fetchKey]*kmsg.FetchResponseTopicPartition{}}
	if err := kerr.ErrorForCode(f.ErrorCode); err != nil {
		return nil, fmt.Errorf("the source refuses a fetch: %w", err)
	}
	for _, topic := range f.Topics {
		for i := range topic.Partitions {
			part := &topic.Partitions[i]
			f.parts[fetchKey{topic.Topic, topic.TopicID, part.Partition}] = part
			f.bytes += len(part.RecordBatches)
		}
	}
	return f, nil
}

// of returns nil for a partition that a session leaves out, as nothing about it has changed.
func (f *fetched) of(c *cursor) *kmsg.FetchResponseTopicPartition {
	if f.Version > lastVersionByName {
		return f.parts[fetchKey{topicID: c.route.topicID, partition: c.Partition}]
	}
	return f.parts[fetchKey{topic: c.Topic, partition: c.Partition}]
}

// withheld reports whether the source's quota has it say nothing of any partition.
func (f *fetched) withheld() bool { return f.ThrottleMillis > 0 && len(f.parts) == 0 }

// fetchAlone fetches one partition at once. The source then sends its next batch, if it has one, however large.
func fetchAlone(ctx context.Context, broker kmsg.Requestor, c *cursor, at position) (*kmsg.FetchResponseTopicPartition, error) {
	for {
		request := newFetch(partitionMaxBytes, 0)
		addToFetch(request, c, at)
		response, err := sendFetch(ctx, broker, request, c.route.topicID != protocol.UUID{})
		switch {
		case err != nil:
			return nil, err
		case response.withheld(): // the client waits as it was told before it sends the next
		case response.of(c) == nil:
			return nil, errLeftOut
		default:
			return response.of(c), nil
		}
	}
}
