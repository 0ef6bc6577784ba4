package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/jsonrecord"
)

func init() { enter("GET /api/v1/topics/{topic}/export", (*visit).export) }

// export streams whole records as the lines that klamm produce --json reads, one
// partition after another. It holds one fetch at a time, and ends where the
// partitions ended when it began.
type export struct {
	*reading
	// lines is nil until the answer has begun.
	lines *json.Encoder
}

func (v *visit) export() (any, error) {
	q, e := v.query(), &export{}
	write := e.writeMatching
	if q.Has("records") {
		write = e.writeListed
	}
	err := write(v, q)
	switch {
	case err == nil:
		e.begin()
	case e.lines != nil:
		// The status has gone out. A pipe or a proxy may hide the broken connection, so the file says it too.
		_ = e.lines.Encode(errorBody{"the export is incomplete: " + v.server.explain(err)}) // the client may have gone
		_ = http.NewResponseController(v.response).Flush()
		panic(http.ErrAbortHandler)
	}
	return nil, err
}

func (e *export) writeMatching(v *visit, q *query) (err error) {
	hides := hidesUncommitted(q, "hide")
	if e.reading, err = v.beginReading(q, 0, false); err != nil {
		return err
	}
	e.begin()
	decoder := e.newDecoder()
	use := func(found foundRecord) error {
		if hides && found.outcome.uncommitted() || e.from.since > 0 && found.Timestamp < e.from.since || !e.picks(e, decoder, found.Record) {
			return nil
		}
		return e.write(found)
	}
	for _, partition := range e.from.at.partitions() {
		for offset, end := e.from.at[partition], e.ends[partition]; offset < end; {
			f, err := e.fetchAt(partition, offset, fetchOptions{})
			if err == nil {
				err = e.eachIn(f, offset, end, use)
			}
			if err == nil {
				extendWriteDeadline(e.response)
				err = http.NewResponseController(e.response).Flush()
			}
			if err != nil {
				return err
			}
			offset = f.end
		}
	}
	return nil
}

func (e *export) writeListed(v *visit, q *query) (err error) {
	if e.reading, err = v.openTopic(q); err != nil {
		return err
	}
	for name := range q.Values {
		if name != "records" && name != "topicId" && name != "name" {
			return errorf(http.StatusBadRequest, "records and %.50q exclude each other", name)
		}
	}
	listed := map[int32][]int64{}
	for place := range strings.SplitSeq(q.Get("records"), ",") {
		before, after, _ := strings.Cut(place, ":")
		partition, offset, ok := parsePosition(before, after)
		if !ok {
			return errorf(http.StatusBadRequest, "records must be PARTITION:OFFSET,..., and %.50q is not", place)
		}
		listed[partition] = append(listed[partition], offset)
	}
	for _, partition := range slices.Sorted(maps.Keys(listed)) {
		slices.Sort(listed[partition])
		if err := e.eachAt(partition, slices.Compact(listed[partition]), e.write); err != nil {
			return err
		}
	}
	return nil
}

func (e *export) begin() {
	if e.lines == nil {
		e.beginDownload(e.lens.topic + ".jsonl")
		e.lines = json.NewEncoder(e.response)
		e.lines.SetEscapeHTML(false)
	}
}

func (e *export) write(found foundRecord) error {
	e.begin()
	line := jsonrecord.Line{
		Topic: e.lens.topic, Partition: found.partition, Offset: found.Offset, Timestamp: &found.Timestamp,
		Pair: jsonrecord.NewPair(found.Key, found.Value), Headers: []jsonrecord.Pair{}, PartitionCount: max(e.partitionCount, found.partition+1),
	}
	for _, h := range found.Headers {
		line.Headers = append(line.Headers, jsonrecord.NewPair(h.Key, h.Value))
	}
	extendWriteDeadline(e.response)
	return e.lines.Encode(line)
}
