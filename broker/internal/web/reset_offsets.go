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

type resetView struct {
	Topic   string      `json:"topic"`
	Members int         `json:"members"`
	Offsets []newOffset `json:"offsets"`
}

type newOffset struct {
	Partition int32 `json:"partition"`
	// From is nil where the group had no offset.
	From   *int64 `json:"from"`
	Offset int64  `json:"offset"`
	End    int64  `json:"end"`
}

func (v *visit) resetOffsets() (any, error) {
	var reset offsetReset
	if err := v.decode(&reset); err != nil {
		return nil, err
	}
	id := v.request.PathValue("group")
	if err := v.need(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, id); err != nil {
		return nil, err
	}
	offsets, err := v.planReset(reset)
	if err != nil {
		return nil, err
	}
	group := groupIn(v.node.Observer.Survey(v), id)
	committed := map[int32]*int64{}
	for _, commit := range group.Commits {
		if commit.Topic == reset.Topic {
			committed[commit.Partition] = new(commit.Offset.Now())
		}
	}
	for i := range offsets {
		offsets[i].From = committed[offsets[i].Partition]
	}
	switch {
	case reset.DryRun:
	case group.Type == "share":
		err = v.startShareGroup(id, reset.Topic, offsets)
	default:
		err = v.commit(id, reset.Topic, offsets)
	}
	if errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.NonEmptyGroup) {
		return nil, errorf(http.StatusConflict, "group %.300q has members, which would overwrite the offsets; stop or evict them first", id)
	}
	return resetView{reset.Topic, len(group.Members), offsets}, err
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
		start, end, err := v.bounds(topic.Name, partition)
		offset := end
		switch {
		case err != nil:
		case reset.To == "earliest":
			offset = start
		case reset.To == "offset":
			offset = min(max(*reset.Offset, start), end)
		case reset.To == "time":
			offset, err = v.offsetAt(topic.Name, partition, timestamp)
		}
		if err != nil {
			return nil, err
		}
		offsets = append(offsets, newOffset{Partition: partition, Offset: offset, End: end})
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

// startShareGroup is commit for a share group, which forgets what it has delivered from there on.
func (v *visit) startShareGroup(group, topic string, offsets []newOffset) error {
	request := kmsg.NewPtrAlterShareGroupOffsetsRequest()
	request.GroupID, request.Topics = group, []kmsg.AlterShareGroupOffsetsRequestTopic{{Topic: topic}}
	for _, o := range offsets {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.AlterShareGroupOffsetsRequestTopicPartition{Partition: o.Partition, StartOffset: o.Offset})
	}
	return v.atCoordinator(group, func(coordinator int32) error {
		response, err := ask[*kmsg.AlterShareGroupOffsetsResponse](v, coordinator, 0, request)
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
