package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/klamm/klamm/protocol"
)

func init() { enter("GET /api/v1/topics/{topic}/tail", (*visit).tail) }

const (
	// tailWait is the longest silence, after which an empty event shows that both ends are there.
	tailWait       = 15 * time.Second
	eventRecords   = 100
	tailFieldBytes = 32 << 10
)

// tail pushes records as server-sent events, from a long Fetch at each leader.
// An event's id is a cursor, so when a leader moves the stream simply ends, and
// the browser resumes it with nothing missed.
type tail struct {
	*reading
	// mu guards next and the response.
	mu sync.Mutex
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
	r, err := v.beginReading(q)
	if err != nil {
		return nil, err
	}
	r.fieldBytes = tailFieldBytes
	byLeader := map[int32]cursor{}
	for partition, offset := range r.next {
		err := v.atLeader(r.lens.topic, partition, func(leader int32) error {
			if byLeader[leader] == nil {
				byLeader[leader] = cursor{}
			}
			byLeader[leader][partition] = offset
			return nil
		})
		if err != nil {
			return nil, err
		}
	}

	t := &tail{reading: r}
	v.response.Header().Set("Content-Type", "text/event-stream")
	if t.send("records", []*recordView{}, nil) != nil {
		return nil, nil
	}
	var following sync.WaitGroup
	for leader, from := range byLeader {
		following.Go(func() { cancel(t.follow(leader, from)) })
	}
	following.Wait()
	_ = t.send("end", errorBody{context.Cause(ctx).Error()}, nil) // most often the client has gone
	return nil, nil
}

// follow returns only with an error. It decodes clients' records in a goroutine
// of its own, where net/http would not catch a panic.
func (t *tail) follow(leader int32, from cursor) (failure error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.server.complaints.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a bug in the broker ended a tail")
			failure = errors.New("a bug in the broker; its log has more")
		}
	}()
	for decoder := t.newDecoder(); ; {
		fetched, err := t.fetch(leader, from, tailWait)
		if err != nil {
			return err
		}
		decoder.Renew()
		views, quiet := []*recordView{}, true
		for _, p := range fetched {
			quiet = quiet && len(p.RecordBatches) == 0
			take := func(batch protocol.Batch, record *protocol.Record) bool {
				if len(views) == eventRecords {
					return false
				}
				if view := t.view(t, decoder, p.Partition, batch, record); view != nil {
					views = append(views, view)
				}
				return true
			}
			for full := true; full && err == nil; {
				if from[p.Partition], full, err = walk(p.RecordBatches, from[p.Partition], take); full {
					views, err = views[:0], t.send("records", views, from)
				}
			}
		}
		if err == nil && (quiet || len(views) > 0) {
			err = t.send("records", views, from)
		}
		if err != nil {
			return err
		}
	}
}

// send writes an event that takes the stream up to reached.
func (t *tail) send(event string, data any, reached cursor) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(t.next, reached)
	extendWriteDeadline(t.response)
	if _, err := fmt.Fprintf(t.response, "event: %s\nid: %s\nretry: 1000\ndata: %s\n\n", event, t.next, encoded); err != nil {
		return err
	}
	return http.NewResponseController(t.response).Flush()
}
