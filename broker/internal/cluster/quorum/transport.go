package quorum

import (
	"context"
	"net"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"
)

// maxQueuedMessages bounds what waits for one member. Raft makes up for the rest.
const maxQueuedMessages = 1024

// Progress is what the leader knows of another member's log.
type Progress struct {
	// Index is that of the last entry that it has acknowledged.
	Index uint64
	// Heard is when it last answered, and CaughtUp when it last had every entry.
	Heard, CaughtUp time.Time
}

// transport is the node's view of the others, by Raft id.
type transport struct {
	queues map[uint64]chan<- outgoing
	// callers have introduced themselves. A new member must answer a leader that its log does not name yet.
	callers  map[uint64]Member
	progress map[uint64]Progress
}

func newTransport() transport {
	return transport{queues: map[uint64]chan<- outgoing{}, callers: map[uint64]Member{}, progress: map[uint64]Progress{}}
}

// outgoing is an encoded message.
type outgoing struct {
	from, to   Member
	data       []byte
	isSnapshot bool
}

// lookUp returns the member that has a Raft id, or no member.
func (n *node) lookUp(id uint64) Member {
	for _, member := range n.members {
		if member.raftID() == id {
			return member
		}
	}
	return n.callers[id]
}

// send queues a message for another member. It encodes it here, as the library asks.
func (n *node) send(message *raftpb.Message) {
	id := message.GetTo()
	out := outgoing{from: n.q.self, to: n.lookUp(id), isSnapshot: message.GetType() == raftpb.MsgSnap}
	out.from.Address = n.lookUp(n.q.self.raftID()).Address
	var err error
	// A leader that cannot write falls silent. Its heartbeats need no disk, and
	// would keep the others from electing one that can.
	if out.data, err = proto.Marshal(message); err != nil || out.to.ID == "" || n.q.writer.stalled() {
		n.report(id, out.isSnapshot, false)
		return
	}
	if n.queues[id] == nil {
		queue := make(chan outgoing, maxQueuedMessages)
		n.queues[id] = queue
		n.q.tasks.Go(func() { n.q.sendQueued(queue) })
	}
	select {
	case n.queues[id] <- out:
	default:
		n.report(id, out.isSnapshot, false)
	}
}

// report tells the library what became of messages. It sends a member nothing
// more until it has heard of a snapshot.
func (n *node) report(id uint64, hadSnapshot, delivered bool) {
	status := raft.SnapshotFinish
	if !delivered {
		status = raft.SnapshotFailure
		n.raft.ReportUnreachable(id)
	}
	if hadSnapshot {
		n.raft.ReportSnapshot(id, status)
	}
}

// dropFormerPeers ends the connections to those who are no longer members, once what is queued has been sent.
func (n *node) dropFormerPeers() {
	for id, queue := range n.queues {
		if !n.members.has(id) {
			close(queue)
			delete(n.queues, id)
			delete(n.progress, id)
		}
	}
}

// sendQueued carries one member's messages, all that are waiting at a time.
func (q *Quorum) sendQueued(queue <-chan outgoing) {
	out := sender{ctx: q.ctx, dial: q.options.Dial}
	defer out.hangUp()
	for {
		select {
		case first, open := <-queue:
			if !open {
				return
			}
			batch, hasSnapshot := [][]byte{first.data}, first.isSnapshot
			for range len(queue) {
				next := <-queue
				batch, hasSnapshot = append(batch, next.data), hasSnapshot || next.isSnapshot
			}
			if err := out.send(first.from, first.to, batch); err != nil || hasSnapshot {
				q.post(func(n *node) { n.report(first.to.raftID(), hasSnapshot, err == nil) })
			}
		case <-q.ctx.Done():
			return
		}
	}
}

// Serve gives Raft a connection from another member, and returns when it has ended.
func (q *Quorum) Serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(q.ctx, func() { _ = conn.Close() })()
	err := receive(conn, func(from Member, message *raftpb.Message) {
		// The library would take a message without a term for a call by this node itself.
		if message.GetFrom() != from.raftID() || message.GetTo() != q.self.raftID() || message.GetTerm() == 0 {
			return
		}
		q.post(func(n *node) {
			n.callers[message.GetFrom()] = from
			n.receive(message)
		})
	})
	q.options.Logger.Debug().Err(err).Msg("a connection from another controller has ended")
}

func (n *node) noteContact(message *raftpb.Message) {
	if !n.leading() || message.GetType() != raftpb.MsgAppResp && message.GetType() != raftpb.MsgHeartbeatResp {
		return
	}
	n.raft.WithProgress(func(id uint64, _ raft.ProgressType, tracked tracker.Progress) {
		if id != message.GetFrom() {
			return
		}
		progress := n.progress[id]
		progress.Index, progress.Heard = tracked.Match, time.Now()
		if progress.Index >= n.q.lastIndex.Load() {
			progress.CaughtUp = progress.Heard
		}
		n.progress[id] = progress
	})
}

// Progress returns how far a member has followed this node.
func (q *Quorum) Progress(member Member) Progress {
	if member.ID == q.self.ID {
		now := time.Now()
		return Progress{Index: q.lastIndex.Load(), Heard: now, CaughtUp: now}
	}
	return query(q, func(n *node) Progress { return n.progress[member.raftID()] })
}

// Redial has the leader try its unreachable members now, because one may have
// just started. It begins a read, for the heartbeats that a read sends.
func (q *Quorum) Redial() {
	q.post(func(n *node) { n.read(waiter{result: make(chan error, 1)}) })
}
