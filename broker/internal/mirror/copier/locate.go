package copier

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// locate finds where to go on, for the cursors that the source has told OFFSET_OUT_OF_RANGE,
// and where to begin, for those of an empty log whose mirror starts at a time.
func (f *fetcher) locate() {
	var refused, beginning []*cursor
	for _, c := range f.cursors {
		switch c.phase {
		case outOfRange:
			refused = append(refused, c)
		case seeking:
			beginning = append(beginning, c)
		}
	}
	for c, start := range f.listOffsets(refused, replica.Earliest) {
		if err := c.takeStart(start); err != nil {
			c.fail(err)
		}
	}
	// The end is asked for first: if no record is late enough then, none lies before that end.
	ends := f.listOffsets(beginning, replica.Latest)
	for c, offset := range f.listOffsets(beginning, f.link.mirror.Since) {
		if offset < 0 {
			offset = ends[c]
		}
		c.start, c.phase = max(offset, 0), copying
	}
}

// listOffsets ends each cursor for which it has no answer.
func (f *fetcher) listOffsets(cursors []*cursor, timestamp int64) map[*cursor]int64 {
	if cursors = slices.DeleteFunc(slices.Clone(cursors), func(c *cursor) bool { return c.ctx.Err() != nil }); len(cursors) == 0 {
		return nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.TimeoutMillis = int32(requestTimeout.Milliseconds())
	places := map[string]int{}
	for _, c := range cursors {
		if _, listed := places[c.Topic]; !listed {
			places[c.Topic] = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: c.Topic})
		}
		topic := &request.Topics[places[c.Topic]]
		topic.Partitions = append(topic.Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: c.Partition, CurrentLeaderEpoch: c.route.leaderEpoch, Timestamp: timestamp, MaxNumOffsets: 1})
	}
	ctx, cancel := context.WithTimeout(f.link.ctx, requestTimeout)
	defer cancel()
	answers := map[protocol.TopicPartition]kmsg.ListOffsetsResponseTopicPartition{}
	response, failure := request.RequestWith(ctx, f.broker)
	if failure == nil {
		failure = errLeftOut
		for _, topic := range response.Topics {
			for _, part := range topic.Partitions {
				answers[protocol.TopicPartition{Topic: topic.Topic, Partition: part.Partition}] = part
			}
		}
	}

	offsets := map[*cursor]int64{}
	for _, c := range cursors {
		answer, answered := answers[c.TopicPartition]
		err := kerr.ErrorForCode(answer.ErrorCode)
		if !answered {
			err = failure
		}
		if err != nil {
			c.fail(fmt.Errorf("the source does not list the partition's offsets: %w", err))
		} else {
			offsets[c] = answer.Offset
		}
	}
	return offsets
}
