package web

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/protocol"
)

const (
	partitionFetchBytes = 256 << 10
	maxFetchBytes       = 4 << 20
)

// reading is a visit's way through some partitions of a topic.
type reading struct {
	*visit
	lens
	// next lies between starts and ends, the partitions' bounds when the reading began.
	next, starts, ends cursor
	// placed says that the request named where to begin; otherwise next is the end.
	placed bool
}

// beginReading takes the parameters that a page of records and a tail share.
func (v *visit) beginReading(q *query) (*reading, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err != nil {
		return nil, err
	}
	// Fetch checks too, but an empty topic would never get that far.
	if err := v.need(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, topic.Name); err != nil {
		return nil, err
	}
	r := &reading{visit: v, lens: lens{topic: topic.Name, filter: bytes.ToLower([]byte(q.Get("filter")))}, next: cursor{}, starts: cursor{}, ends: cursor{}}
	only, offset := q.integer("partition", -1, 0, int64(len(topic.Partitions)-1)), q.integer("offset", math.MaxInt64, 0, math.MaxInt64)
	for partition := range int32(len(topic.Partitions)) {
		if only < 0 || int64(partition) == only {
			r.next[partition] = offset
		}
	}
	given := slices.DeleteFunc([]string{"offset", "time", "cursor"}, func(name string) bool { return q.Get(name) == "" })
	timestamp, timed := parseTime(q.Get("time"))
	resumed, resumes := parseCursor(q.Get("cursor"))
	switch r.placed = len(given) > 0; {
	case len(given) > 1:
		q.fail("%s exclude each other", strings.Join(given, " and "))
	case q.Get("time") != "" && !timed:
		q.fail("time must be RFC 3339 or milliseconds since 1970, not %.50q", q.Get("time"))
	case q.Get("cursor") != "" && !resumes:
		q.fail("cursor must be PARTITION:OFFSET,..., as an earlier answer gave it")
	case resumes:
		r.next = resumed
	}
	if q.err != nil {
		return nil, q.err
	}

	for partition, offset := range r.next {
		if r.starts[partition], r.ends[partition], err = v.bounds(topic.Name, partition); err == nil && timed {
			offset, err = v.offsetAt(topic.Name, partition, timestamp)
		}
		if err != nil {
			return nil, err
		}
		r.next[partition] = min(max(offset, r.starts[partition]), r.ends[partition])
	}
	return r, nil
}

func (r *reading) newDecoder() *decoding.Decoder {
	return decoding.New(r.node.Registry, r.node.Registry.VisibleTo(r.session), r.lens.topic)
}

// fetch returns the partitions' batches from their offsets on.
func (r *reading) fetch(leader int32, from cursor, wait time.Duration) ([]kmsg.FetchResponseTopicPartition, error) {
	topic := kmsg.FetchRequestTopic{Topic: r.lens.topic}
	// A map's order varies, so no partition is always last in line for the bytes.
	for partition, offset := range from {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, offset, partitionFetchBytes
		topic.Partitions = append(topic.Partitions, asked)
	}
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MinBytes, request.MaxBytes, request.MaxWaitMillis = -1, 1, maxFetchBytes, int32(wait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{topic}
	if r.server.options.Budget.Short() {
		request.MaxBytes = partitionFetchBytes
	}
	work := &connOf(r.request).work
	if wait > 0 {
		work.Release() // a tail holds nothing while it waits for records
	}
	response, err := ask[*kmsg.FetchResponse](r.visit, leader, 12, request)
	if err != nil {
		return nil, err
	}
	var fetched []kmsg.FetchResponseTopicPartition
	bytes := 0
	err = kerr.ErrorForCode(response.ErrorCode)
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			fetched, err = append(fetched, partition), cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
			bytes += len(partition.RecordBatches)
		}
	}
	work.Set(max(work.Bytes(), fetchedCopies*bytes))
	return fetched, err
}

// walk offers take the records from an offset on until it declines one, and
// returns the offset to go on from. A record is valid only during the call.
func walk(batches []byte, offset int64, take func(protocol.Batch, *protocol.Record) bool) (next int64, declined bool, err error) {
	for {
		batch, rest, err := protocol.NextBatch(batches)
		if err != nil {
			return offset, false, nil // a reply may end in the middle of a batch
		}
		if batches = rest; !batch.IsControl() {
			records := batch.Records()
			for record := records.Next(); record != nil; record = records.Next() {
				if record.Offset >= offset && !take(batch, record) {
					offset = record.Offset
					_ = records.Close() // a fault further on is the next reading's to find
					return offset, true, nil
				}
			}
			if err := records.Close(); err != nil {
				return offset, false, fmt.Errorf("reading the batch at offset %d: %w", batch.BaseOffset(), err)
			}
		}
		offset = max(offset, batch.LastOffset()+1)
	}
}
