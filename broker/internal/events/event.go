// Package events says what has happened in a cluster: each change and each denial,
// with who asked for it. Whichever node carries a thing out, or denies it, calls
// [Recorder.Record] once. That writes the log line and keeps the event.
//
// Events are kept in memory, in a ring for each class, so that a flood of one class
// pushes out only its own. In the background they are copied to a file and to the
// other nodes, and so outlive the node that recorded them.
package events

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// Event is one change or denial. Its time and node identify it.
type Event struct {
	Time time.Time `json:"time"`
	Node int32     `json:"node"`
	Kind Kind      `json:"kind"`
	// Resource is a type and a name, as in topic:orders, or is [Cluster].
	Resource string  `json:"resource"`
	Outcome  Outcome `json:"outcome"`
	Actor
	Details Details `json:"details,omitempty"`
	// Count is set in a summary, and says how many events it stands for.
	Count int `json:"count,omitempty"`
}

// Actor is who asked for something. It is zero for what the cluster does by itself.
type Actor struct {
	Principal string `json:"principal,omitempty"`
	// Address is an IP address, as in an ACL.
	Address  string `json:"address,omitempty"`
	ClientID string `json:"clientId,omitempty"`
	// API names the request: one of Kafka's, or an HTTP route.
	API string `json:"api,omitempty"`
}

// Details are the fields that depend on the kind. They never hold a secret.
type Details map[string]string

// Outcome says how something ended.
type Outcome string

// The outcomes. Unknown is that of a change that was cut short, and may have been stored all the same.
const (
	OK      Outcome = "ok"
	Denied  Outcome = "denied"
	Unknown Outcome = "unknown"
)

// Cluster is the resource of an event that concerns the whole cluster, or many of its parts.
const Cluster = "cluster"

// ActorKey is the key under which a context holds its [Actor].
type ActorKey struct{}

// WithActor returns a context whose changes are put down to an actor.
func WithActor(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, ActorKey{}, actor)
}

// ActorOf returns the actor of a context, or the zero one.
func ActorOf(ctx context.Context) Actor {
	actor, _ := ctx.Value(ActorKey{}).(Actor)
	return actor
}

const (
	// maxNameBytes has room for a type and the longest topic name.
	maxNameBytes   = 300
	maxDetailBytes = 1000
)

// Clipped returns the actor within the bounds of an event.
func (a Actor) Clipped() Actor {
	return Actor{clip(a.Principal, maxNameBytes), clip(a.Address, maxNameBytes), clip(a.ClientID, maxNameBytes), clip(a.API, maxNameBytes)}
}

// clipped returns a copy that is bounded, has no empty details, and shares no memory with a request.
func (e Event) clipped() Event {
	details := make(Details, len(e.Details))
	for name, text := range e.Details {
		// A setting may change from or to the empty value.
		if text != "" || name == "old" || name == "new" {
			details[name] = clip(text, maxDetailBytes)
		}
	}
	e.Resource, e.Actor, e.Details = clip(e.Resource, maxNameBytes), e.Clipped(), details
	return e
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}

func compare(a, b Event) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Node, b.Node)) }
