package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/offsetreset"
	"github.com/klamm/klamm/protocol"
)

// resetCluster implements offsetreset.Cluster with the visitor's rights, and within the visit's context.
type resetCluster struct {
	*visit
	group *observe.Group
}

func (c resetCluster) ListLogs(_ context.Context, partitions []protocol.TopicPartition, timestampMs int64) (logs []offsetreset.Log, err error) {
	// No position of this API needs the last stable offset.
	asked, found := map[string][]int32{}, map[string]map[int32]offsetreset.Log{}
	for _, name := range partitions {
		asked[name.Topic] = append(asked[name.Topic], name.Partition)
	}
	for name, indexes := range asked {
		var failures map[int32]error
		if found[name], failures = c.logOffsets(c.image.Topic(name), slices.Compact(slices.Sorted(slices.Values(indexes))), timestampMs); len(failures) > 0 {
			return nil, firstFailure(failures)
		}
	}
	for _, name := range partitions {
		logs = append(logs, found[name.Topic][name.Partition])
	}
	return logs, nil
}

func (c resetCluster) GroupOffsets(context.Context, offsetreset.Group) (offsetreset.Offsets, error) {
	offsets := offsetreset.Offsets{}
	for _, commit := range c.group.Commits {
		offsets[commit.TopicPartition] = commit.Offset.Now()
	}
	return offsets, nil
}

func (c resetCluster) CommitOffsets(_ context.Context, group string, moves []offsetreset.Move) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = group
	for i, move := range moves {
		if i == 0 || moves[i-1].Topic != move.Topic {
			request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: move.Topic})
		}
		topic, partition := &request.Topics[len(request.Topics)-1], kmsg.NewOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset = move.Partition, move.To
		topic.Partitions = append(topic.Partitions, partition)
	}
	return c.atCoordinator(group, func(coordinator int32) error {
		response, err := ask[*kmsg.OffsetCommitResponse](c.visit, coordinator, 9, request)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
			}
		}
		return err
	})
}

func (c resetCluster) AlterShareOffsets(_ context.Context, group string, moves []offsetreset.Move) error {
	request := kmsg.NewPtrAlterShareGroupOffsetsRequest()
	request.GroupID = group
	for i, move := range moves {
		if i == 0 || moves[i-1].Topic != move.Topic {
			request.Topics = append(request.Topics, kmsg.AlterShareGroupOffsetsRequestTopic{Topic: move.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.AlterShareGroupOffsetsRequestTopicPartition{Partition: move.Partition, StartOffset: move.To})
	}
	return c.atCoordinator(group, func(coordinator int32) error {
		response, err := ask[*kmsg.AlterShareGroupOffsetsResponse](c.visit, coordinator, 0, request)
		if err != nil {
			return err
		}
		err = kafkaError(response.ErrorCode, response.ErrorMessage)
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				err = cmp.Or(err, kafkaError(partition.ErrorCode, partition.ErrorMessage))
			}
		}
		return err
	})
}
