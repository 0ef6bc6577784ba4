package quorum

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// reminderInterval is how long a successor has to campaign before it is asked again.
	reminderInterval = 2 * turnLength
	// successorPatience bounds a departing leader's wait for the next one.
	successorPatience = 3 * time.Second
)

// HandOver has the leader make way for another voter. If ctx ends first, Raft
// goes on trying, and commits nothing, until an election timeout or Interrupt.
func (q *Quorum) HandOver(ctx context.Context, to Member) error {
	transfer := q.raft.LeadershipTransferToServer(to.raftID(), to.raftAddress())
	ended := make(chan error, 1)
	q.tasks.Go(func() { ended <- transfer.Error() })
	for {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(reminderInterval):
		}
		// Raft asks only once, and a heartbeat that arrives at the same moment makes
		// the successor a follower again. One that lacks entries could not win.
		if q.Leading() && q.Progress(to).Index == q.raft.LastIndex() {
			request := &raft.TimeoutNowRequest{RPCHeader: ownHeader}
			_ = q.transport.TimeoutNow(to.raftID(), to.raftAddress(), request, new(raft.TimeoutNowResponse)) // the next round asks again
		}
	}
}

// AwaitSuccessor waits, briefly, until another voter leads. A transfer ends when
// the successor asks for votes. A leader that left then would take its vote
// along, and its closed port would set a rival campaigning.
func (q *Quorum) AwaitSuccessor(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, successorPatience)
	defer cancel()
	// If none comes in time, the others elect one without this node.
	_, _ = q.leader.Await(ctx, func(leader Member) bool { return leader.ID != "" && leader.ID != q.self.ID })
}

// abdicate keeps an interrupted node from leading, until it is closed. A leader
// would hold its callers until its lease ran out. Shutting Raft down is no way
// to release them: it leaves some futures unanswered for ever.
func (q *Quorum) abdicate() {
	for {
		leader, changed := q.leader.Watch()
		var rpcs chan<- raft.RPC
		if leader.ID == q.self.ID {
			rpcs = q.transport.rpcs
		}
		// A heartbeat from nobody, in the present term, makes it a follower and writes nothing.
		select {
		case rpcs <- ownRPC(&raft.AppendEntriesRequest{RPCHeader: ownHeader, Term: q.Term()}):
		case <-changed:
		case <-q.closed:
			return
		}
	}
}
