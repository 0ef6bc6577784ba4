package api

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// OffsetCommit stores a group's positions. v1 adds the member and lets it date
// the commit, v2 to v4 let it choose the retention, v6 adds the leader epoch,
// v9 serves KIP-848 members, and v10 names topics by id. v0, which once went to
// ZooKeeper, is a commit from outside the group.
func init() {
	enter(row{key: kmsg.OffsetCommit, maxVersion: 10, overlaps: true, access: perResource, serve: with((*call).offsetCommit, refuseOffsetCommit)})
}

func (c *call) offsetCommit(request *kmsg.OffsetCommitRequest) kmsg.Response {
	if err := c.checkGroup(kmsg.ACLOperationRead, request.Group); err != nil {
		c.refused(err)
		return refuseOffsetCommit(request, err)
	}

	response := mirrorOffsetCommit(request, 0)
	commit := offsets.Commit{
		Group: request.Group, MemberID: request.MemberID, InstanceID: request.InstanceID,
		Generation: request.Generation, Version: request.Version,
	}
	expireMs, refusals := expiryOfCommit(request), false
	for i := range request.Topics {
		requested := &request.Topics[i]
		topic, topicErr := c.offsetTopic(requested.Topic, requested.TopicID, request.Version >= 10)
		commit.Partitions = slices.Grow(commit.Partitions, len(requested.Partitions))
		for j := range requested.Partitions {
			p := &requested.Partitions[j]
			if err := checkOffsetPartition(topic, topicErr, p.Partition); err != nil {
				response.Topics[i].Partitions[j].ErrorCode, refusals = c.refused(err), true
				continue
			}
			offset := offsets.Partition{
				TopicPartition: protocol.TopicPartition{Topic: topic.Name, Partition: p.Partition}, TopicID: topic.ID,
				Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, CommitMs: max(p.Timestamp, 0), ExpireMs: expireMs,
			}
			if p.Metadata != nil {
				offset.Metadata = *p.Metadata
			}
			commit.Partitions = append(commit.Partitions, offset)
		}
	}
	if len(commit.Partitions) == 0 {
		return response
	}

	recordReset := c.resetRecorder(&commit)
	settle := func(err error) {
		settleOffsetCommit(response, commit.Partitions, err, refusals)
		if recordReset != nil {
			recordReset(err)
		}
	}
	pending, err := c.Coordinator.TryCommitOffsets(&commit)
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		c.Flush()
		pending, err = c.Coordinator.CommitOffsets(c, &commit)
	}
	if c.groupCode(err); err == nil && !pending.Done() {
		// A connection's waits run in turn, and the timeout must not start with the turn.
		deadline := time.Now().Add(setting.OffsetsCommitTimeoutMs.Get(c.Settings()))
		c.Defer(func(ctx context.Context, flush func()) {
			flush()
			ctx, cancel := context.WithDeadline(ctx, deadline)
			defer cancel()
			settle(pending.Wait(ctx))
		})
	} else {
		settle(err)
	}
	return response
}

// expiryOfCommit returns the time that an old client has chosen, or zero.
func expiryOfCommit(request *kmsg.OffsetCommitRequest) int64 {
	if request.RetentionTimeMillis == -1 {
		return 0
	}
	nowMs := time.Now().UnixMilli()
	return max(nowMs+min(request.RetentionTimeMillis, math.MaxInt64-nowMs), 1)
}

// settleOffsetCommit gives each partition that the handler did not refuse its
// outcome. Like Kafka, it lists the refused ones first.
func settleOffsetCommit(response *kmsg.OffsetCommitResponse, offsets []offsets.Partition, err error, refusals bool) {
	var refused, accepted []kmsg.OffsetCommitResponseTopic
	for _, topic := range response.Topics {
		firstAccepted := 0
		if refusals {
			if firstAccepted = moveToFront(topic.Partitions, func(p kmsg.OffsetCommitResponseTopicPartition) bool { return p.ErrorCode != 0 }); firstAccepted > 0 {
				refused = append(refused, topic)
			} else {
				accepted = append(accepted, topic)
			}
		}
		for j := firstAccepted; j < len(topic.Partitions); j++ {
			if err != nil {
				topic.Partitions[j].ErrorCode = protocol.ErrorCode(err)
			} else {
				topic.Partitions[j].ErrorCode = protocol.ErrorCode(offsets[0].Err)
			}
			offsets = offsets[1:]
		}
	}
	if refusals {
		response.Topics = append(refused, accepted...)
	}
}

// moveToFront reorders items stably, and returns how many it moved.
func moveToFront[T any](items []T, first func(T) bool) (count int) {
	var rest []T
	for _, item := range items {
		if first(item) {
			items[count] = item
			count++
		} else {
			rest = append(rest, item)
		}
	}
	copy(items[count:], rest)
	return count
}

// mirrorOffsetCommit returns a response with the request's partitions, each with code.
func mirrorOffsetCommit(request *kmsg.OffsetCommitRequest, code int16) *kmsg.OffsetCommitResponse {
	response := kmsg.NewPtrOffsetCommitResponse()
	response.Topics = make([]kmsg.OffsetCommitResponseTopic, len(request.Topics))
	for i := range request.Topics {
		requested, topic := &request.Topics[i], &response.Topics[i]
		topic.Topic, topic.TopicID = requested.Topic, requested.TopicID
		topic.Partitions = make([]kmsg.OffsetCommitResponseTopicPartition, len(requested.Partitions))
		for j := range requested.Partitions {
			topic.Partitions[j].Partition, topic.Partitions[j].ErrorCode = requested.Partitions[j].Partition, code
		}
	}
	return response
}

func refuseOffsetCommit(request *kmsg.OffsetCommitRequest, err error) kmsg.Response {
	return mirrorOffsetCommit(request, protocol.ErrorCode(err))
}
