package eventscmd

import (
	"context"
	"maps"
	"net/url"
	"strconv"
	"time"
)

const (
	pollInterval = time.Second
	// overlap is how far back from the newest event each poll looks, for those
	// of a node whose clock is behind, or that was down for a while.
	overlap = 10 * time.Minute
)

// identity tells one event from another.
type identity struct {
	micros int64
	node   int32
}

// followed remembers what has been printed, as far back as a poll looks.
type followed struct {
	since time.Time
	seen  map[identity]bool
}

// fresh returns the events that have not been seen.
func (f *followed) fresh(events []event) (fresh []event) {
	for _, e := range events {
		if id := (identity{e.Time.UnixMicro(), e.Node}); !f.seen[id] {
			f.seen[id], fresh = true, append(fresh, e)
		}
		if start := e.Time.Add(-overlap); start.After(f.since) {
			f.since = start
		}
	}
	maps.DeleteFunc(f.seen, func(id identity, _ bool) bool { return id.micros < f.since.UnixMicro() })
	return fresh
}

// followOn prints the events that come after a first report. It outlasts a restart of the broker that it asks.
func (c *options) followOn(ctx context.Context, query url.Values, first report, out *printer) error {
	f := followed{seen: map[identity]bool{}}
	f.since, _ = time.Parse(time.RFC3339, query.Get("since")) // zero if there is none
	if c.limit > 0 && len(first.Events) == c.limit {
		f.since = first.Events[0].Time
	}
	f.fresh(first.Events)
	query.Set("limit", strconv.Itoa(maxLimit))
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		query.Set("since", f.since.UTC().Format(time.RFC3339Nano))
		r, err := c.ask(ctx, query)
		if err != nil {
			if ctx.Err() == nil {
				out.note("still trying: " + err.Error())
			}
			continue
		}
		if err := out.print(f.fresh(r.Events)); err != nil {
			return err
		}
		out.note(r.gaps())
	}
}
