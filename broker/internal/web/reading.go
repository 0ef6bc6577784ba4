package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/internal/offsetreset"
	"github.com/klamm/klamm/protocol"
)

// reading is a visit's way through some partitions of a topic.
type reading struct {
	*visit
	lens
	topicID        protocol.UUID
	partitionCount int32

	// The fields below are set by place.

	// from lies between starts and ends, the partitions' bounds when the reading began.
	from         cursor
	starts, ends positions
	// placed says that the request named where to begin.
	placed bool
	// expired counts the offsets after the request's cursor that have left the log since.
	expired int64
	// missing says why some partitions of from cannot be read. They have no bounds.
	missing map[int32]error
}

// openTopic begins to read the topic in the request's path.
func (v *visit) openTopic(q *query) (*reading, error) {
	topic, err := v.topic(v.name("topic"))
	if err != nil {
		return nil, err
	}
	// Fetch checks too, but an empty topic would never get that far.
	if err := v.need(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, topic.Name); err != nil {
		return nil, err
	}
	r := v.readingOf(topic)
	if text := q.Get("topicId"); text != "" {
		id, err := protocol.ParseUUID(text)
		if err != nil {
			return nil, errorf(http.StatusBadRequest, "topicId must be a topic's id, as an earlier answer gave it, not %.50q", text)
		}
		if id != topic.ID {
			return nil, r.recreated()
		}
	}
	return r, nil
}

func (v *visit) readingOf(topic *metadata.Topic) *reading {
	return &reading{visit: v, lens: lens{topic: topic.Name}, topicID: topic.ID, partitionCount: int32(len(topic.Partitions))}
}

// beginReading takes the parameters that a page, a tail and an export share.
// It begins at the offset unplaced if they do not say where.
func (v *visit) beginReading(q *query, unplaced int64, partial bool) (*reading, error) {
	r, err := v.openTopic(q)
	if err != nil {
		return nil, err
	}
	r.filter = parseRecordFilter(q)
	return r, r.place(q, unplaced, partial)
}

// logEnd is an offset that stands for the end of any partition.
const logEnd = math.MaxInt64

// place fails if a partition cannot be read, unless partial is set and another can.
func (r *reading) place(q *query, unplaced int64, partial bool) error {
	only, offset := q.integer("partition", -1, 0, int64(r.partitionCount-1)), q.integer("offset", unplaced, 0, logEnd)
	given := slices.DeleteFunc([]string{"offset", "time", "cursor"}, func(name string) bool { return q.Get(name) == "" })
	timestamp, timed := parseTime(q.Get("time"))
	resumed, resumes := parseCursor(q.Get("cursor"))
	switch r.placed = len(given) > 0; {
	case len(given) > 1:
		q.fail("%s exclude each other", strings.Join(given, " and "))
	case q.Get("time") != "" && !timed:
		q.fail("time must be RFC 3339 or milliseconds since 1970, not %.50q", q.Get("time"))
	case q.Get("cursor") != "" && !resumes:
		q.fail("cursor must be as an earlier answer gave it, or PARTITION:OFFSET,...")
	case resumes && cmp.Or(resumed.topicID, r.topicID) != r.topicID:
		return r.recreated()
	case resumes && only >= 0:
		at, named := resumed.at[int32(only)]
		if !named && !resumed.all {
			q.fail("the cursor does not cover partition %d", only)
		}
		r.from = cursor{at: positions{int32(only): at}, since: resumed.since}
	case resumes:
		r.from, offset = resumed, 0
	case only >= 0:
		r.from = cursor{at: positions{int32(only): offset}}
	default:
		r.from = cursor{at: positions{}, all: true}
	}
	if q.err != nil {
		return q.err
	}
	if r.from.topicID = r.topicID; timed {
		r.from.since = timestamp
	}
	for partition := range r.partitionCount {
		if _, named := r.from.at[partition]; r.from.all && !named {
			r.from.at[partition] = offset
		}
	}

	if err := r.locate(timed, partial); err != nil {
		return cmp.Or(r.gone(r.node.Metadata.Committed()), err)
	}
	for partition, start := range r.starts {
		offset := r.from.at[partition]
		if resumes {
			r.expired += max(start-offset, 0)
		}
		r.from.at[partition] = min(max(offset, start), r.ends[partition])
	}
	return nil
}

// locate asks the leaders for the partitions' bounds, and for the offsets of a time.
func (r *reading) locate(timed, partial bool) error {
	topic, timestamp := r.image.Topic(r.lens.topic), int64(offsetreset.NoTime)
	if timed {
		timestamp = r.from.since
	}
	r.starts, r.ends, r.missing = positions{}, positions{}, map[int32]error{}
	var asked []int32
	for partition, offset := range r.from.at {
		switch state := topic.Partition(partition); {
		case offset == unknownOffset:
			r.missing[partition] = errorf(http.StatusBadRequest, "%s-%d could not be read when this reading began, so begin anew to have it", topic.Name, partition)
		case state != nil && state.Leader == metadata.NoLeader && partial && len(r.from.at) > 1:
			r.missing[partition] = errNoLeader(topic.Name, partition) // the others do not wait for it
		default:
			asked = append(asked, partition)
		}
	}
	logs, failures := r.logOffsets(topic, asked, timestamp)
	for partition, err := range failures {
		if r.missing[partition] = err; statusOf(err) != http.StatusServiceUnavailable {
			return err
		}
	}
	if len(logs) == 0 || !partial && len(r.missing) > 0 {
		return firstFailure(r.missing)
	}

	for partition, log := range logs {
		if r.starts[partition], r.ends[partition] = log.Start, log.HighWatermark; timed {
			r.from.at[partition] = log.AtTime
		}
	}
	for partition := range r.missing {
		if timed || r.from.at[partition] == logEnd {
			r.from.at[partition] = unknownOffset
		}
	}
	return nil
}

// hidesUncommitted reads the parameter that leaves out the records of aborted and open transactions.
func hidesUncommitted(q *query, byDefault string) bool {
	choice := cmp.Or(q.Get("uncommitted"), byDefault)
	if choice != "show" && choice != "hide" {
		q.fail("uncommitted must be show or hide, not %.50q", choice)
	}
	return choice == "hide"
}

// gone returns an error if an image no longer has the topic that is being read.
func (r *reading) gone(image *metadata.Image) error {
	switch topic := image.Topic(r.lens.topic); {
	case topic == nil:
		return errorf(http.StatusNotFound, "topic %s has been deleted", r.lens.topic)
	case topic.ID != r.topicID:
		return r.recreated()
	}
	return nil
}

func (r *reading) recreated() error {
	return errorf(http.StatusConflict, "topic %s has been deleted and created again, so its offsets now mean other records", r.lens.topic)
}

func (r *reading) newDecoder() *decoding.Decoder {
	return decoding.New(r.node.Registry, r.node.Registry.VisibleTo(r.session), r.lens.topic)
}
