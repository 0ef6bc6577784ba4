package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
)

func init() { enter("GET /api/v1/topics/{topic}/tail", (*visit).tail) }

const (
	// tailWait is the longest silence, after which an empty event shows that both ends are there.
	tailWait       = 5 * time.Second
	eventRecords   = 100
	tailFieldBytes = 32 << 10
)

// tail pushes records as server-sent events, from a long Fetch at each leader.
// An event's id is a cursor, so when a leader moves the stream simply ends, and
// the browser resumes it with nothing missed.
type tail struct {
	*reading
	// withMarkers adds an event for the transactions that end.
	withMarkers bool
	followers   sync.WaitGroup
	// leaders has the broker that each partition is followed at.
	leaders map[int32]int32
	stop    context.CancelCauseFunc
	// mu guards from, which moves on with each event, and the response.
	mu sync.Mutex
}

// markerView ends the transaction of a producer's earlier records in a partition.
type markerView struct {
	Partition   int32      `json:"partition"`
	Offset      int64      `json:"offset"`
	ProducerID  string     `json:"producerId"`
	Transaction txnOutcome `json:"transaction"`
}

func (v *visit) tail() (any, error) {
	ctx, cancel := context.WithCancelCause(v.Context)
	defer cancel(nil)
	v.Context = ctx
	q := v.query()
	if id := v.request.Header.Get("Last-Event-ID"); id != "" {
		q.Del("offset")
		q.Del("time")
		q.Set("cursor", id)
	}
	if hidesUncommitted(q, "show") {
		q.fail("a tail sends a record before its transaction ends, so it cannot hide it; markers=true tells how each one ends")
	}
	markers := cmp.Or(q.Get("markers"), "false")
	if markers != "true" && markers != "false" {
		q.fail("markers must be true or false, not %.50q", markers)
	}
	r, err := v.beginReading(q, logEnd, false)
	if err != nil {
		return nil, err
	}
	r.fieldBytes, r.from.since = tailFieldBytes, 0
	t := &tail{reading: r, withMarkers: markers == "true", leaders: map[int32]int32{}, stop: cancel}
	byLeader, err := t.byLeader(r.from.at)
	if err != nil {
		return nil, err
	}

	v.response.Header().Set("Content-Type", "text/event-stream")
	if t.send("records", []*recordView{}, nil) != nil {
		return nil, nil
	}
	t.start(byLeader)
	cancel(t.watchTopic())
	t.followers.Wait()
	_ = t.send("end", errorBody{v.server.explain(context.Cause(ctx))}, nil) // most often the client has gone
	return nil, nil
}

func (t *tail) byLeader(from positions) (map[int32]positions, error) {
	byLeader := map[int32]positions{}
	for partition, offset := range from {
		err := t.atLeader(t.lens.topic, partition, func(leader int32) error {
			if byLeader[leader] == nil {
				byLeader[leader] = positions{}
			}
			byLeader[leader][partition], t.leaders[partition] = offset, leader
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return byLeader, nil
}

func (t *tail) start(byLeader map[int32]positions) {
	for leader, from := range byLeader {
		t.followers.Go(func() { t.stop(t.follow(leader, from)) })
	}
}

// watchTopic takes up partitions as they are added, until the tail or the topic ends or a leader moves.
func (t *tail) watchTopic() error {
	for known := t.partitionCount; ; {
		image, changed := t.node.Metadata.Watch()
		if err := t.gone(image); err != nil {
			return err
		}
		// A leader that hangs does not say that it has been replaced.
		for partition, leader := range t.leaders {
			if image.Topic(t.lens.topic).Partitions[partition].Leader != leader {
				return fmt.Errorf("broker %d no longer leads %s-%d", leader, t.lens.topic, partition)
			}
		}
		added := positions{}
		for ; t.from.all && int(known) < len(image.Topic(t.lens.topic).Partitions); known++ {
			// Asking for both bounds also waits until the leader has opened the log.
			start, _, err := t.bounds(known)
			if err != nil {
				return err
			}
			added[known] = start
		}
		byLeader, err := t.byLeader(added)
		if err != nil {
			return err
		}
		t.start(byLeader)
		select {
		case <-changed:
		case <-t.Done():
			return context.Cause(t)
		}
	}
}

// follow returns only with an error. It decodes clients' records in a goroutine
// of its own, where net/http would not catch a panic.
func (t *tail) follow(leader int32, from positions) (failure error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.server.complaints.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a bug in the broker ended a tail")
			failure = errors.New("a bug in the broker; its log has more")
		}
	}()
	decoder := t.newDecoder()
	for sentAt := time.Now(); t.Err() == nil; {
		all, err := t.fetch(leader, from, fetchOptions{wait: max(tailWait-time.Since(sentAt), time.Millisecond)})
		if err == nil && t.withMarkers {
			err = t.sendMarkers(all)
		}
		if err != nil {
			return err
		}
		decoder.Renew()
		views, err := t.sendFullEvents(decoder, all, from)
		if err == nil && (len(views) > 0 || time.Since(sentAt) >= tailWait) {
			sentAt, err = time.Now(), t.send("records", views, from)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(t)
}

// sendFullEvents moves from past what was fetched, and returns the matching records that it has not sent.
func (t *tail) sendFullEvents(decoder *decoding.Decoder, all []fetched, from positions) ([]*recordView, error) {
	views := []*recordView{}
	for _, f := range all {
		err := t.eachIn(f, from[f.partition], f.end, func(found foundRecord) (err error) {
			if len(views) == eventRecords {
				from[f.partition] = found.Offset
				views, err = views[:0], t.send("records", views, from)
			}
			if record := t.decodeRecord(t, decoder, found.Record); t.filter.matches(record) {
				views = append(views, t.view(f.partition, found.batch, found.outcome, record))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		from[f.partition] = f.end
	}
	return views, nil
}

// sendMarkers comes before the records of the same fetch, whose cursor passes the markers.
func (t *tail) sendMarkers(all []fetched) error {
	var markers []markerView
	for _, f := range all {
		for _, batch := range f.batches {
			if result, ok := markerIn(batch); ok {
				markers = append(markers, markerView{f.partition, batch.BaseOffset(), strconv.FormatInt(batch.ProducerID(), 10), result})
			}
		}
	}
	if len(markers) == 0 {
		return nil
	}
	return t.send("markers", markers, nil)
}

// send writes an event that takes the stream up to reached.
func (t *tail) send(event string, data any, reached positions) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(t.from.at, reached)
	extendWriteDeadline(t.response)
	if _, err := fmt.Fprintf(t.response, "event: %s\nid: %s\nretry: 1000\ndata: %s\n\n", event, t.from, encoded); err != nil {
		return err
	}
	return http.NewResponseController(t.response).Flush()
}
