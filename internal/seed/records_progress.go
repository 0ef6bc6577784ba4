package seed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// maxForeignBytes bounds how much of other producers' records is read, in each partition, in search of the file's.
const maxForeignBytes = 256 << 20

// The reasons for leaving a topic's records as they are.
const (
	changed = "the topic was seeded with other records than the file has now; none are loaded"
	removed = "records have been removed from the topic, so the file's may have been loaded before; none are loaded"
	buried  = "the topic holds too many other records to tell whether the file's were loaded before; none are loaded"
)

// progress is how far a topic's records have been loaded.
type progress struct {
	// loaded counts them by partition.
	loaded []int
	// producerIDs has the one to write as in each partition.
	producerIDs []int64
	// obstacle, if set, says why loading more might repeat some.
	obstacle string
}

func (p progress) total() (total int) {
	for _, loaded := range p.loaded {
		total += loaded
	}
	return total
}

// progress takes a log that starts above 0 to have lost records, unless this apply has created the topic.
func (c Cluster) progress(ctx context.Context, records topicRecords, created bool) (*kmsg.MetadataResponseTopic, progress, error) {
	state := progress{loaded: make([]int, len(records.byPartition)), producerIDs: make([]int64, len(records.byPartition))}
	described, err := c.metadata(ctx, records.name)
	if err != nil {
		return nil, state, err
	}
	for _, partition := range described.Partitions {
		index := partition.Partition
		if int(index) >= len(state.loaded) {
			return nil, state, fmt.Errorf("it is gaining partitions: %w", kerr.UnknownTopicOrPartition)
		}
		s := scan{wanted: records.byPartition[index]}
		for !s.done {
			fetched, err := c.fetch(ctx, described, partition, s.offset)
			if errors.Is(err, kerr.OffsetOutOfRange) {
				s.stop(removed)
			} else if err != nil {
				return nil, state, err
			} else if created && s.offset == 0 && fetched.LogStartOffset > 0 {
				s.start, s.offset = fetched.LogStartOffset, fetched.LogStartOffset
			} else if err := s.read(fetched.RecordBatches, fetched.HighWatermark); err != nil {
				return nil, state, err
			}
		}
		state.producerIDs[index] = seedProducerID + s.start
		if state.loaded[index], state.obstacle = s.loaded, s.obstacle; s.obstacle != "" {
			break
		}
	}
	return described, state, nil
}

// scan reads a partition from start, until it knows how many of the wanted records are there.
type scan struct {
	wanted               []protocol.Record
	start, offset        int64
	loaded, foreignBytes int
	done                 bool
	obstacle             string
}

func (s *scan) stop(obstacle string) { s.done, s.obstacle = true, obstacle }

func (s *scan) read(batches []byte, end int64) error {
	from := s.offset
	for !s.done && len(batches) > 0 {
		batch, rest, err := protocol.NextBatch(batches)
		if err != nil && s.offset > from {
			break // a fetch may end inside a batch
		} else if err != nil {
			return err
		}
		switch own := batch.ProducerID() == seedProducerID+s.start; {
		case batch.BaseOffset() != s.offset || batch.LastOffset() != s.offset+int64(batch.RecordCount())-1:
			s.stop(removed)
		case own:
			if err := s.compare(batch); err != nil {
				return err
			}
		case s.loaded == len(s.wanted):
			s.stop("")
		case s.foreignBytes > maxForeignBytes:
			s.stop(buried)
		default:
			s.foreignBytes += batch.Size()
		}
		s.offset, batches = batch.LastOffset()+1, rest
	}
	switch {
	case s.done:
	case s.offset >= end:
		s.stop("")
	case s.offset == from:
		s.stop(removed)
	}
	return nil
}

func (s *scan) compare(batch protocol.Batch) error {
	records := batch.Records()
	for stored := records.Next(); stored != nil && !s.done; stored = records.Next() {
		if s.loaded == len(s.wanted) || !sameRecord(stored, &s.wanted[s.loaded]) {
			s.stop(changed)
		}
		s.loaded++
	}
	return records.Close()
}

func sameRecord(a, b *protocol.Record) bool {
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	return same(a.Key, b.Key) && same(a.Value, b.Value) &&
		slices.EqualFunc(a.Headers, b.Headers, func(a, b protocol.Header) bool { return bytes.Equal(a.Key, b.Key) && same(a.Value, b.Value) })
}

func (c Cluster) fetch(ctx context.Context, from *kmsg.MetadataResponseTopic, partition kmsg.MetadataResponseTopicPartition, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	if partition.Leader < 0 {
		return nil, kerr.LeaderNotAvailable
	}
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition.Partition, offset, 2*batchBytes
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionEpoch = -1, -1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: *from.Topic, TopicID: from.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := ask[*kmsg.FetchResponse](ctx, c, partition.Leader, request)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	topic, err := only(response.Topics)
	if err != nil {
		return nil, err
	}
	result, err := only(topic.Partitions)
	if err != nil {
		return nil, err
	}
	return result, kerr.ErrorForCode(result.ErrorCode)
}
