package events

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// ringBytes bounds each class's events, as JSON. Together they fit in one request between nodes.
var ringBytes = [classCount]int{
	administration: 1 << 20, moves: 256 << 10, clients: 192 << 10, commits: 64 << 10, replication: 256 << 10, denials: 128 << 10, repeats: 128 << 10,
}

// ring holds the newest events of a class, in time order.
type ring struct {
	events []Event
	bytes  int
}

// add reports whether the event is new, and has been kept.
func (r *ring) add(event Event, maxBytes int) bool {
	at, known := slices.BinarySearchFunc(r.events, event, compare)
	if known {
		return false
	}
	r.events, r.bytes = slices.Insert(r.events, at, event), r.bytes+sizeOf(event)
	for ; r.bytes > maxBytes; at-- {
		r.bytes -= sizeOf(r.events[0])
		r.events[0], r.events = Event{}, r.events[1:]
	}
	return at >= 0
}

func sizeOf(event Event) int {
	encoded, _ := json.Marshal(event) // its time has come from a clock or from JSON, and nothing else can fail
	return len(encoded)
}

// Filter picks events. Its zero value picks all.
type Filter struct {
	// Since is included, and Until is not.
	Since, Until time.Time
	// Kinds holds kinds or families, of which one must match.
	Kinds []string
	// Resource is a type and a name, a name alone, or a type and its colon.
	Resource string
	// Limit keeps only so many of the newest.
	Limit int
}

func (f Filter) matches(event Event) bool {
	resourceType, name, _ := strings.Cut(event.Resource, ":")
	return !event.Time.Before(f.Since) && (f.Until.IsZero() || event.Time.Before(f.Until)) &&
		(len(f.Kinds) == 0 || slices.ContainsFunc(f.Kinds, event.Kind.Is)) &&
		(f.Resource == "" || f.Resource == event.Resource || f.Resource == name || f.Resource == resourceType+":")
}

// newest puts events in time order, drops copies, and applies the limit.
func (f Filter) newest(events []Event) []Event {
	slices.SortFunc(events, compare)
	events = slices.CompactFunc(events, func(a, b Event) bool { return compare(a, b) == 0 })
	if f.Limit > 0 && len(events) > f.Limit {
		return events[len(events)-f.Limit:]
	}
	return events
}
