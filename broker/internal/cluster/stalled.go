package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/klamm/klamm/broker/internal/diskhealth"
)

// successorPatience is ample for the other controllers to replace one that has fallen silent.
const successorPatience = 4 * time.Second

var errStalled = errors.New("this node cannot write its metadata log, and no other controller has taken over")

// pauseRaftWhileHung spares Raft from finding out for itself, at its next write, that its disk
// hangs. That write is often the very one that gives this node's partitions to others.
func (n *Node) pauseRaftWhileHung(ctx context.Context, disks *diskhealth.Monitor) {
	for paused := false; ctx.Err() == nil; {
		trouble, changed := disks.Watch()
		if hangs := trouble.MetadataHangs(); hangs != paused {
			paused = hangs
			n.membership.Quorum().Pause(paused)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// UntilStalled returns a context that also ends a little after this node has found that it
// cannot write its metadata log. What the other controllers have not committed by then, they never will.
func (n *Node) UntilStalled(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if n.self.Controller {
		go func() {
			if n.membership.Quorum().AwaitStall(ctx) == nil {
				select {
				case <-time.After(successorPatience):
					cancel(errStalled)
				case <-ctx.Done():
				}
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}
