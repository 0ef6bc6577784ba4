package quorum

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

var errChangeDropped = errors.New("an earlier change of the controllers has yet to commit")

// waiter is a caller that waits for an entry to be applied.
type waiter struct {
	index  uint64
	result chan<- error
}

type proposal struct {
	waiter
	entryType raftpb.EntryType
}

// requests are the calls that wait for this node as the leader.
type requests struct {
	// proposals are in the order of their entries.
	proposals []proposal

	// One ReadIndex is under way at a time, and a read joins only one that has yet
	// to begin. So a read is first queued, then asked, then confirmed.
	queued, asked, confirmed []waiter
	// round tells that ReadIndex from earlier ones.
	round uint64
}

// propose has result told once the entry that submit appends has been applied.
func (n *node) propose(entryType raftpb.EntryType, result chan<- error, submit func() error) {
	if !n.leading() {
		result <- errNotLeader
	} else if err := submit(); err != nil {
		result <- err
	} else {
		n.proposals = append(n.proposals, proposal{waiter{n.q.lastIndex.Load() + 1, result}, entryType})
	}
}

func (n *node) resolveProposal(entry *raftpb.Entry, outcome error) {
	if len(n.proposals) == 0 || n.proposals[0].index != entry.GetIndex() {
		return
	}
	// The library appends an empty entry in the place of a change that it refuses.
	if n.proposals[0].entryType != entry.GetType() {
		outcome = errChangeDropped
	}
	n.proposals[0].result <- outcome
	n.proposals = n.proposals[1:]
}

// read has a waiter told once a majority has confirmed this leader, and both the
// read index and the waiter's own have been applied. That must be at least the
// term's first: a sole voter gets a read index before it knows what has committed.
func (n *node) read(w waiter) {
	if !n.leading() {
		w.result <- errNotLeader
		return
	}
	n.queued = append(n.queued, w)
	n.advanceReads(nil)
}

func (n *node) advanceReads(answers []raft.ReadState) {
	for _, answer := range answers {
		if bytes.Equal(answer.RequestCtx, n.roundContext()) {
			for _, w := range n.asked {
				n.confirmed = append(n.confirmed, waiter{max(w.index, answer.Index), w.result})
			}
			n.asked = nil
		}
	}
	n.confirmed = slices.DeleteFunc(n.confirmed, func(w waiter) bool {
		if w.index <= n.applied {
			w.result <- nil
		}
		return w.index <= n.applied
	})
	if len(n.asked) == 0 && len(n.queued) > 0 {
		n.asked, n.queued = n.queued, nil
		n.round++
		n.raft.ReadIndex(n.roundContext())
	}
}

func (r *requests) roundContext() []byte { return binary.BigEndian.AppendUint64(nil, r.round) }

// restartRead asks again after a change of membership. The library looks at a
// ReadIndex only when a follower answers, and there may be none left.
func (r *requests) restartRead() { r.queued, r.asked = append(r.queued, r.asked...), nil }

func (r *requests) failRequests() {
	for _, p := range r.proposals {
		p.result <- errNotLeader
	}
	for _, w := range slices.Concat(r.queued, r.asked, r.confirmed) {
		w.result <- errNotLeader
	}
	*r = requests{round: r.round}
}
