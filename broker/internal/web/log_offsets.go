package web

import (
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/lag"
	"github.com/klamm/klamm/internal/offsetreset"
)

// These stand for timestamps in ListOffsets.
const latest, earliest = -1, -2

// logOffsets returns the bounds of some partitions and, unless timestamp is offsetreset.NoTime, the first
// offset at or after it, or else the end. Each partition is in one of the two results.
func (v *visit) logOffsets(topic *metadata.Topic, partitions []int32, timestamp int64) (map[int32]offsetreset.Log, map[int32]error) {
	// The end comes last, so that it is below neither of the others.
	timestamps := []int64{earliest, latest}
	if timestamp != offsetreset.NoTime {
		timestamps = []int64{earliest, timestamp, latest}
	}
	found, failures := map[int64]positions{}, map[int32]error{}
	for _, at := range timestamps {
		var failed map[int32]error
		found[at], failed = v.listOffsets(topic, partitions, at)
		maps.Copy(failures, failed)
		partitions = slices.DeleteFunc(slices.Clone(partitions), func(partition int32) bool { return failed[partition] != nil })
	}
	logs := map[int32]offsetreset.Log{}
	for _, partition := range partitions {
		log := offsetreset.Log{Log: lag.Log{Start: found[earliest][partition], HighWatermark: found[latest][partition]}, AtTime: found[timestamp][partition]}
		if log.AtTime < 0 {
			log.AtTime = log.HighWatermark
		}
		logs[partition] = log
	}
	return logs, failures
}

// topicOffsets is logOffsets for a whole topic, and fails if any partition does.
func (v *visit) topicOffsets(topic *metadata.Topic, timestamp int64) (map[int32]offsetreset.Log, error) {
	all := make([]int32, len(topic.Partitions))
	for i := range all {
		all[i] = int32(i)
	}
	logs, failures := v.logOffsets(topic, all, timestamp)
	return logs, firstFailure(failures)
}

// bounds returns a partition's first offset and its high watermark.
func (r *reading) bounds(partition int32) (start, end int64, err error) {
	image := r.node.Metadata.Image()
	if err := r.gone(image); err != nil {
		return 0, 0, err
	}
	logs, failures := r.logOffsets(image.Topic(r.lens.topic), []int32{partition}, offsetreset.NoTime)
	return logs[partition].Start, logs[partition].HighWatermark, failures[partition]
}

// listOffsets sends one request to each leader.
func (v *visit) listOffsets(topic *metadata.Topic, partitions []int32, timestamp int64) (positions, map[int32]error) {
	var mu sync.Mutex
	offsets := positions{}
	return offsets, v.atLeaders(topic, partitions, func(leader int32, partitions []int32) (map[int32]error, error) {
		request := kmsg.NewPtrListOffsetsRequest()
		request.ReplicaID, request.Topics = -1, []kmsg.ListOffsetsRequestTopic{{Topic: topic.Name}}
		for _, partition := range partitions {
			asked := kmsg.NewListOffsetsRequestTopicPartition()
			asked.Partition, asked.Timestamp = partition, timestamp
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, asked)
		}
		response, err := ask[*kmsg.ListOffsetsResponse](v, leader, 7, request)
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		failures := map[int32]error{}
		for _, found := range response.Topics[0].Partitions {
			offsets[found.Partition], failures[found.Partition] = found.Offset, kerr.ErrorForCode(found.ErrorCode)
		}
		return failures, nil
	})
}
