package active

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/events"
)

// Every change of the metadata passes through a round, and is recorded there
// and nowhere else. Its context says who has asked for it, or why it is made.

type (
	requestKey struct{}
	reasonKey  struct{}
)

// askedBy returns the context of the decision on a request.
func askedBy(ctx context.Context, actor events.Actor, request kmsg.Request) context.Context {
	return context.WithValue(events.WithActor(ctx, actor), requestKey{}, request)
}

// because returns the context of a decision that follows from the state of a broker.
func because(ctx context.Context, brokerID int32, state string) context.Context {
	return context.WithValue(ctx, reasonKey{}, fmt.Sprintf("broker %d %s", brokerID, state))
}

func causeOf(ctx context.Context) events.Decision {
	request, _ := ctx.Value(requestKey{}).(kmsg.Request)
	reason, _ := ctx.Value(reasonKey{}).(string)
	return events.Decision{Actor: events.ActorOf(ctx), Request: request, Reason: reason}
}

// recordRound follows the attempt to commit a round. An entry that Raft has not
// confirmed may still be committed by the next leader, which would not record it.
func (t *term) recordRound(r *round, err error) {
	for _, p := range r.proposals {
		if err == nil && p.err == nil {
			t.counts.add(p)
		}
		for _, event := range p.made.Events() {
			if err != nil {
				event.Outcome = events.Unknown
			}
			t.Events.Record(event)
		}
	}
}

func (t *term) recordMember(ctx context.Context, kind events.Kind, member quorum.Member, reason string) {
	t.Events.Record(events.Event{
		Kind: kind, Resource: events.Node("controller", member.NodeID()), Actor: events.ActorOf(ctx), Details: events.Details{"reason": reason},
	})
}
