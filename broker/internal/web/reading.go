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
func (v *visit) beginReading(q *query, unplaced int64) (*reading, error) {
	r, err := v.openTopic(q)
	if err != nil {
		return nil, err
	}
	r.filter = parseRecordFilter(q)
	return r, r.place(q, unplaced)
}

// logEnd is an offset that stands for the end of any partition.
const logEnd = math.MaxInt64

func (r *reading) place(q *query, unplaced int64) error {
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

	r.starts, r.ends = positions{}, positions{}
	for partition, offset := range r.from.at {
		start, end, err := r.bounds(r.lens.topic, partition)
		if err == nil && timed {
			offset, err = r.offsetAt(r.lens.topic, partition, timestamp)
		}
		if err != nil {
			return cmp.Or(r.gone(r.node.Metadata.Committed()), err)
		}
		if resumes {
			r.expired += max(start-offset, 0)
		}
		r.starts[partition], r.ends[partition], r.from.at[partition] = start, end, min(max(offset, start), end)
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
