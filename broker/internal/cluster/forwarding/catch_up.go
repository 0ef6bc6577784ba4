package forwarding

import (
	"context"

	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller/active"
)

// alreadyCaughtUp is closed from the start.
var alreadyCaughtUp = func() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// CatchUp returns a channel that is closed once the published image shows all that
// the controllers had committed at the time of the call. It stays open for as long
// as there is no active controller, so the caller bounds its own wait.
//
// This is Raft's ReadIndex: one round trip to the active controller, and one from
// there to a majority, which concurrent callers share. It depends on no clock.
func (f *Forwarder) CatchUp() <-chan struct{} {
	if f.options.IsOnlyController() && f.options.Publisher.Image().Index() >= f.options.Publisher.Committed().Index() {
		return alreadyCaughtUp
	}
	return f.catchUps.Join().Answered
}

// readIndex is one round of CatchUp. It fails only when the node stops.
func (f *Forwarder) readIndex() (none struct{}, err error) {
	ctx := f.options.Tasks.Context()
	for backoff := (watch.Backoff{}); ; {
		if err = f.reachReadIndex(ctx); err == nil || !watch.Sleep(ctx, backoff.Next()) {
			return none, err
		}
	}
}

func (f *Forwarder) reachReadIndex(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	latest, err := session.Call(ctx, f.options.Session, session.Forever, active.ReadIndex, struct{}{})
	if err != nil {
		return err
	}
	return f.options.Publisher.Reach(ctx, latest.Index)
}
