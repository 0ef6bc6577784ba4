package web

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/offsetreset"
	"github.com/klamm/klamm/protocol"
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

var resetOrigins = map[string]offsetreset.Origin{
	"earliest": offsetreset.FromStart, "latest": offsetreset.FromEnd, "offset": offsetreset.FromZero, "time": offsetreset.FromTime,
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
	topic, err := v.topic(reset.Topic)
	if err != nil {
		return nil, err
	}
	position, err := reset.position()
	if err != nil {
		return nil, err
	}
	group := groupIn(v.node.Observer.Survey(v), id)
	cluster := resetCluster{v, group}
	plan, err := offsetreset.NewPlan(v, cluster, offsetreset.Group{ID: id, Type: group.Type}, reset.partitions(len(topic.Partitions)), position)
	if err == nil && !reset.DryRun {
		err = plan.Execute(v, cluster)
	}
	if errors.Is(err, offsetreset.ErrHasMembers) {
		return nil, errorf(http.StatusConflict, "group %.300q has members, which would overwrite the offsets; stop or evict them first", id)
	}
	shown := resetView{Topic: reset.Topic, Members: len(group.Members)}
	for _, move := range plan.Moves {
		shown.Offsets = append(shown.Offsets, newOffset{move.Partition, move.From, move.To, move.HighWatermark})
	}
	return shown, err
}

func (r offsetReset) position() (position offsetreset.Position, err error) {
	origin, known := resetOrigins[r.To]
	timestamp, timed := parseTime(r.Time)
	switch {
	case !known:
		return position, errorf(http.StatusBadRequest, "to must be earliest, latest, offset or time, not %.50q", r.To)
	case (r.To == "offset") != (r.Offset != nil), r.Offset != nil && *r.Offset < 0:
		return position, errorf(http.StatusBadRequest, `an offset of 0 or more goes with "to": "offset", and only with that`)
	case (r.To == "time") != timed, !timed && r.Time != "":
		return position, errorf(http.StatusBadRequest, `a time, in RFC 3339 or milliseconds, goes with "to": "time", and only with that`)
	case r.Offset != nil:
		position.Distance = *r.Offset
	}
	position.Origin, position.Time = origin, time.UnixMilli(timestamp)
	return position, nil
}

// partitions returns those that are named, or else all of a topic that has count.
func (r offsetReset) partitions(count int) (partitions []protocol.TopicPartition) {
	indexes := slices.Compact(slices.Sorted(slices.Values(r.Partitions)))
	if len(indexes) == 0 {
		for index := range int32(count) {
			indexes = append(indexes, index)
		}
	}
	for _, index := range indexes {
		partitions = append(partitions, protocol.TopicPartition{Topic: r.Topic, Partition: index})
	}
	return partitions
}
