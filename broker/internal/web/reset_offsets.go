package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func init() { enter("POST /api/v1/groups/{group}/offsets", (*visit).resetOffsets) }

type offsetReset struct {
	Topic string `json:"topic"`
	// Partitions is empty for all of them.
	Partitions []int32 `json:"partitions"`
	// To is earliest, latest, offset or time; the last two have a field of their name.
	To     string `json:"to"`
	Offset *int64 `json:"offset"`
	Time   string `json:"time"`
	DryRun bool   `json:"dryRun"`
}

type newOffset struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

func (v *visit) resetOffsets() (any, error) {
	var reset offsetReset
	if err := v.decode(&reset); err != nil {
		return nil, err
	}
	group := v.request.PathValue("group")
	if err := v.need(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, group); err != nil {
		return nil, err
	}
	offsets, err := v.planReset(reset)
	if err == nil && !reset.DryRun {
		err = v.commit(group, reset.Topic, offsets)
	}
	if errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.RebalanceInProgress) {
		return nil, errorf(http.StatusConflict, "group %.300q has members, which would overwrite the offsets; stop or evict them first", group)
	}
	return map[string]any{"topic": reset.Topic, "offsets": offsets}, err
}

func (v *visit) planReset(reset offsetReset) (offsets []newOffset, err error) {
	topic, err := v.topic(reset.Topic)
	if err != nil {
		return nil, err
	}
	timestamp, timed := parseTime(reset.Time)
	switch {
	case !slices.Contains([]string{"earliest", "latest", "offset", "time"}, reset.To):
		return nil, errorf(http.StatusBadRequest, "to must be earliest, latest, offset or time, not %.50q", reset.To)
	case (reset.To == "offset") != (reset.Offset != nil), reset.Offset != nil && *reset.Offset < 0:
		return nil, errorf(http.StatusBadRequest, `an offset of 0 or more goes with "to": "offset", and only with that`)
	case (reset.To == "time") != timed, !timed && reset.Time != "":
		return nil, errorf(http.StatusBadRequest, `a time, in RFC 3339 or milliseconds, goes with "to": "time", and only with that`)
	}
	partitions := slices.Compact(slices.Sorted(slices.Values(reset.Partitions)))
	if len(partitions) == 0 {
		for partition := range int32(len(topic.Partitions)) {
			partitions = append(partitions, partition)
		}
	}
	for _, partition := range partitions {
		start, offset, err := v.bounds(topic.Name, partition)
		switch {
		case err != nil:
		case reset.To == "earliest":
			offset = start
		case reset.To == "offset":
			offset = min(max(*reset.Offset, start), offset)
		case reset.To == "time":
			offset, err = v.offsetAt(topic.Name, partition, timestamp)
		}
		if err != nil {
			return nil, err
		}
		offsets = append(offsets, newOffset{partition, offset})
	}
	return offsets, nil
}

// commit acts from outside the group, which a coordinator allows only while it has no members.
func (v *visit) commit(group, topic string, offsets []newOffset) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = group, []kmsg.OffsetCommitRequestTopic{{Topic: topic}}
	for _, o := range offsets {
		partition := kmsg.NewOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset = o.Partition, o.Offset
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, partition)
	}
	return v.atCoordinator(group, func(coordinator int32) error {
		response, err := ask[*kmsg.OffsetCommitResponse](v, coordinator, 9, request)
		if err != nil {
			return err
		}
		for _, partition := range response.Topics[0].Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
		return err
	})
}
