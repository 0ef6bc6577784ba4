package cluster

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

// alreadyCaughtUp is closed from the start.
var alreadyCaughtUp = func() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// CatchUp returns a channel that is closed once Image shows all that the
// controllers had committed at the time of the call. It stays open for as long as
// there is no active controller, so the caller bounds its own wait.
//
// This is Raft's ReadIndex: one round trip to the active controller, and one from
// there to a majority, which concurrent callers share. It depends on no clock.
func (n *Node) CatchUp() <-chan struct{} {
	if n.isOnlyController() && n.Image().Index() >= n.Committed().Index() {
		return alreadyCaughtUp
	}
	return n.catchUps.Join().Answered
}

// isOnlyController reports whether nothing can commit without this node's loader showing it first.
func (n *Node) isOnlyController() bool { return n.ActiveController() && len(n.quorum.Members()) == 1 }

// readIndex is one round of CatchUp. It fails only when the node stops.
func (n *Node) readIndex() (none struct{}, err error) {
	for backoff := (watch.Backoff{}); ; {
		// The controller answers a request that changes nothing only once a majority
		// has confirmed its leadership, and Ask then waits for Image to be as new.
		if _, err = n.Ask(n.ctx, kmsg.NewPtrDescribeQuorumRequest()); err == nil || !watch.Sleep(n.ctx, backoff.Next()) {
			return none, err
		}
	}
}

// spawn runs work as one of the node's tasks, unless the node has stopped.
func (n *Node) spawn(work func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() == nil {
		n.tasks.Go(work)
	}
}
