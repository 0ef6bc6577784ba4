package forwarding

import (
	"context"

	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/events"
)

// ChangeMirror is [Forwarder.Ask] for a change to a mirror. It returns what [controller.Controller.ChangeMirror] has refused.
func (f *Forwarder) ChangeMirror(ctx context.Context, change controller.MirrorChange) (refused map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	changed, err := session.Call(ctx, f.options.Session, electionPatience, active.ChangeMirror,
		active.MirrorChange{MirrorChange: change, Actor: events.ActorOf(ctx).Clipped()})
	if err != nil {
		return nil, err
	}
	return changed.Refused, f.options.Publisher.Reach(ctx, changed.Index)
}
