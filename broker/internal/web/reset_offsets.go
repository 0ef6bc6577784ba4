package web

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/offsetreset"
	"github.com/klamm/klamm/protocol"
)

func init() { enter("POST /api/v1/groups/{group}/offsets", (*visit).resetOffsets) }

type offsetReset struct {
	// Topic is empty for all of the group's, and Partitions for all of the topic's.
	Topic      string  `json:"topic"`
	Partitions []int32 `json:"partitions"`
	// To is earliest, latest, offset or time; the last two have a field of their name.
	To     string `json:"to"`
	Offset *int64 `json:"offset"`
	Time   string `json:"time"`
	// Offsets are those of a dry run, and stand for all the above.
	Offsets []newOffset `json:"offsets"`
	// Create allows a group that does not exist.
	Create bool `json:"create"`
	DryRun bool `json:"dryRun"`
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
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// From is nil where the group had no offset.
	From   *int64 `json:"from"`
	Offset *int64 `json:"offset"`
	Start  int64  `json:"start"`
	End    int64  `json:"end"`
}

func (v *visit) resetOffsets() (any, error) {
	var reset offsetReset
	if err := v.decode(&reset); err != nil {
		return nil, err
	}
	position, err := reset.position()
	if err != nil {
		return nil, err
	}
	id := v.name("group")
	group, err := v.groupToReset(id, reset.Create)
	if err != nil {
		return nil, err
	}
	partitions, err := v.partitionsToReset(reset, group)
	if err != nil {
		return nil, err
	}
	cluster := resetCluster{v, group}
	plan, err := offsetreset.NewPlan(v, cluster, offsetreset.Group{ID: id, Type: group.Type}, partitions, position)
	if err == nil && reset.Offsets != nil {
		err = plan.Pin(reset.previewed())
	}
	if err == nil && !reset.DryRun {
		err = plan.Execute(v, cluster)
	}
	switch outdated := errors.Is(err, offsetreset.ErrOutdated); {
	case errors.Is(err, offsetreset.ErrHasMembers), outdated && len(group.Members) > 0:
		return nil, errorf(http.StatusConflict, "group %.300q has members, which would overwrite the offsets; stop or evict them first", id)
	case outdated:
		return nil, errorf(http.StatusConflict, "nothing was reset, since %v", err)
	}
	shown := resetView{Topic: reset.Topic, Members: len(group.Members)}
	for _, move := range plan.Moves {
		shown.Offsets = append(shown.Offsets, newOffset{move.Topic, move.Partition, move.From, &move.To, move.LogStart, move.HighWatermark})
	}
	return shown, err
}

// groupToReset refuses a group that does not exist, unless asked to create it: a commit would, and hide a mistyped name.
func (v *visit) groupToReset(id string, create bool) (*observe.Group, error) {
	group, err := v.group(v.node.Observer.Survey(v), id)
	switch {
	case err == nil && group.Incomplete:
		return nil, errorf(http.StatusServiceUnavailable, "the offsets of group %.300q cannot be read just now", id)
	case err == nil || statusOf(err) != http.StatusNotFound:
		return group, err
	case create:
		return &observe.Group{ID: id, Type: protocol.ClassicGroup}, nil
	}
	return nil, errorf(http.StatusNotFound, `%v; a reset creates one only with "create": true`, err)
}

func (v *visit) partitionsToReset(reset offsetReset, group *observe.Group) (partitions []protocol.TopicPartition, err error) {
	named := map[string][]int32{}
	switch {
	case reset.Offsets != nil:
		for _, o := range reset.Offsets {
			named[o.Topic] = append(named[o.Topic], o.Partition)
		}
	case reset.Topic != "":
		named[reset.Topic] = reset.Partitions
	default:
		for name := range group.Partitions() {
			if v.image.Topic(name.Topic) != nil && v.seesTopic(name.Topic) {
				named[name.Topic] = nil
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		topic, err := v.topic(name)
		// A commit would store the other topics' offsets, and leave the reset half done.
		if err == nil && !reset.DryRun {
			err = v.need(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, name)
		}
		if err != nil {
			return nil, err
		}
		indexes := named[name]
		for index := 0; len(named[name]) == 0 && index < len(topic.Partitions); index++ {
			indexes = append(indexes, int32(index))
		}
		for _, index := range indexes {
			partitions = append(partitions, protocol.TopicPartition{Topic: name, Partition: index})
		}
	}
	if len(partitions) == 0 {
		return nil, errorf(http.StatusBadRequest, "group %.300q reads no topic that you may see, so name the topic to reset", group.ID)
	}
	return partitions, nil
}

func (r offsetReset) position() (position offsetreset.Position, err error) {
	origin, known := resetOrigins[r.To]
	timestamp, timed := parseTime(r.Time)
	switch {
	case r.Offsets != nil:
		return position, r.checkPreviewed()
	case r.Topic == "" && len(r.Partitions) > 0:
		return position, errorf(http.StatusBadRequest, "partitions need a topic")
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

func (r offsetReset) checkPreviewed() error {
	if r.Topic != "" || len(r.Partitions) > 0 || r.To != "" || r.Offset != nil || r.Time != "" {
		return errorf(http.StatusBadRequest, "offsets says all that moves, so it goes with none of topic, partitions, to, offset and time")
	}
	if len(r.Offsets) == 0 || slices.ContainsFunc(r.Offsets, func(o newOffset) bool { return o.Offset == nil }) || len(r.previewed()) < len(r.Offsets) {
		return errorf(http.StatusBadRequest, "offsets must list partitions as a dry run does: each once, with its offset")
	}
	return nil
}

func (r offsetReset) previewed() map[protocol.TopicPartition]offsetreset.Move {
	moves := map[protocol.TopicPartition]offsetreset.Move{}
	for _, o := range r.Offsets {
		moves[protocol.TopicPartition{Topic: o.Topic, Partition: o.Partition}] = offsetreset.Move{From: o.From, To: *o.Offset}
	}
	return moves
}
