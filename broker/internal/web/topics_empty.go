package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/offsetreset"
	"github.com/klamm/klamm/internal/setting"
)

func init() { enter("POST /api/v1/topics/{topic}/empty", (*visit).emptyTopic) }

// emptying is both the answer to a dry run and the request that carries it out, so
// that no record is deleted which arrived after the preview.
type emptying struct {
	DryRun     bool            `json:"dryRun,omitempty"`
	TopicID    string          `json:"topicId"`
	Partitions []emptiedOffset `json:"partitions"`
}

// emptiedOffset covers the offsets from Start up to, and not including, End. Only End counts in a request.
type emptiedOffset struct {
	Partition int32 `json:"partition"`
	Start     int64 `json:"start"`
	End       int64 `json:"end"`
}

func (v *visit) emptyTopic() (any, error) {
	topic, err := v.usersTopic("emptied")
	if err == nil {
		err = v.need(kmsg.ACLOperationDelete, kmsg.ACLResourceTypeTopic, topic.Name)
	}
	if err != nil {
		return nil, err
	}
	var body emptying
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	policies := setting.TopicCleanupPolicy.Get(v.node.Settings().Topic(v.image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name)))
	switch {
	case slices.Contains(policies, "compact") && !slices.Contains(policies, "delete"):
		return nil, errorf(http.StatusConflict, "%s cannot be emptied while its cleanup.policy is compact alone; make that compact,delete first", topic.Name)
	case body.DryRun:
		return v.planEmptying(topic)
	case body.TopicID == "" || len(body.Partitions) == 0:
		return nil, errorf(http.StatusBadRequest, `topicId and partitions are needed; send {"dryRun": true}, and then its answer`)
	case body.TopicID != topic.ID.String():
		return nil, errorf(http.StatusConflict, "%s has been created anew since the preview, so nothing was deleted", topic.Name)
	}
	ends := map[int32]int64{}
	for _, p := range body.Partitions {
		if _, twice := ends[p.Partition]; twice || p.End < 0 || topic.Partition(p.Partition) == nil {
			return nil, errorf(http.StatusBadRequest, "partition %d must be one of the topic's, named once, with an end of 0 or more", p.Partition)
		}
		ends[p.Partition] = p.End
	}
	return body, v.deleteRecords(topic, ends)
}

func (v *visit) planEmptying(topic *metadata.Topic) (plan emptying, err error) {
	logs, err := v.topicOffsets(topic, offsetreset.NoTime)
	for _, partition := range slices.Sorted(maps.Keys(logs)) {
		plan.Partitions = append(plan.Partitions, emptiedOffset{partition, logs[partition].Start, logs[partition].HighWatermark})
	}
	plan.TopicID = topic.ID.String()
	return plan, err
}

func (v *visit) deleteRecords(topic *metadata.Topic, ends map[int32]int64) error {
	failures := v.atLeaders(topic, slices.Sorted(maps.Keys(ends)), func(leader int32, partitions []int32) (map[int32]error, error) {
		request := kmsg.NewPtrDeleteRecordsRequest()
		request.TimeoutMillis, request.Topics = kafkaTimeoutMillis, []kmsg.DeleteRecordsRequestTopic{{Topic: topic.Name}}
		for _, partition := range partitions {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: partition, Offset: ends[partition]})
		}
		response, err := ask[*kmsg.DeleteRecordsResponse](v, leader, 2, request)
		if err != nil {
			return nil, err
		}
		failures := map[int32]error{}
		for _, reply := range response.Topics[0].Partitions {
			if reply.ErrorCode == kerr.OffsetOutOfRange.Code {
				failures[reply.Partition] = errorf(http.StatusConflict, "it ends before offset %d", ends[reply.Partition])
			}
			failures[reply.Partition] = cmp.Or(failures[reply.Partition], kerr.ErrorForCode(reply.ErrorCode))
		}
		return failures, nil
	})
	if failed := slices.Sorted(maps.Keys(failures)); len(failed) > 0 {
		return fmt.Errorf("%d of %d partitions were emptied, and the same request can be sent again for the others; partition %d: %w",
			len(ends)-len(failed), len(ends), failed[0], failures[failed[0]])
	}
	return nil
}
