package quorum

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

const (
	// turnLength separates the voters' campaigns, which would split the vote if
	// they came together. It leaves room for an election's syncs.
	turnLength = 200 * time.Millisecond
	// campaignRounds bounds the campaigns for one vacancy. Without a
	// majority they cannot win, and Raft's own timeouts take over.
	campaignRounds = 5
	// successorPatience bounds a departing leader's wait for the next one.
	successorPatience = 3 * time.Second
)

var errNoHandOver = errors.New("the successor did not take over within an election timeout")

// Leader returns the leader as far as this node knows, or no member, and a
// channel that is closed when that changes.
func (q *Quorum) Leader() (Member, <-chan struct{}) { return q.leader.Watch() }

// LastLeader returns the latest leader that this node has known. A campaign,
// even a hopeless one, makes Leader forget it.
func (q *Quorum) LastLeader() Member { return *q.lastLeader.Load() }

// Leading reports whether this node is the leader.
func (q *Quorum) Leading() bool { return q.leader.Load().ID == q.self.ID }

// Hurry has a voter that has just started look for a leader without first
// sitting out a timeout: at once if it is the first or only voter, and
// otherwise in its turn. A running leader is not disturbed, since the others
// refuse the pre-vote. It returns once there is a leader, or it has given up.
func (q *Quorum) Hurry(ctx context.Context) { q.campaignInTurn(ctx, q.Voters()) }

// Succeed elects a successor to a leader whose process is known to be gone,
// without waiting for its silence to grow long. That is what lets the timeout
// be generous enough for a busy machine. It takes a majority of the voters to
// call this, so one that is mistaken unseats nobody.
func (q *Quorum) Succeed(ctx context.Context, gone Member) {
	q.post(func(n *node) {
		if n.raft.BasicStatus().Lead == gone.raftID() {
			_ = n.raft.ForgetLeader() // never fails
		}
	})
	q.campaignInTurn(ctx, membership(q.Voters()).without(gone))
}

func (q *Quorum) campaignInTurn(ctx context.Context, voters []Member) {
	turn := slices.IndexFunc(voters, func(m Member) bool { return m.ID == q.self.ID })
	if turn < 0 {
		return
	}
	pause := time.Duration(turn) * turnLength
	for round := range campaignRounds {
		before := query(q, func(n *node) *raftpb.HardState { return n.raft.BasicStatus().HardState })
		if !q.staysLeaderless(ctx, pause) {
			return
		}
		q.campaignIf(func(now raft.BasicStatus) bool {
			// A candidate that has just been given this node's vote must be left to finish.
			votedSince := now.GetTerm() != before.GetTerm() || now.GetVote() != before.GetVote()
			return !votedSince || now.GetVote() == raft.None || now.GetVote() == now.ID
		})
		// Campaigns that met are drawn further apart, as a slow machine needs.
		pause = time.Duration(len(voters)+1+turn) * turnLength << round
	}
}

// staysLeaderless waits out a pause, and reports false as soon as there is a leader.
// Meanwhile it repeats a pre-vote that is open, which changes no term: the others
// ignore one until they too have started, or have found the leader gone.
func (q *Quorum) staysLeaderless(ctx context.Context, pause time.Duration) bool {
	over := time.After(pause)
	for backoff := (watch.Backoff{}); ; {
		leader, changed := q.leader.Watch()
		if leader.ID != "" {
			return false
		}
		select {
		case <-changed:
		case <-time.After(backoff.Next()):
			q.campaignIf(func(now raft.BasicStatus) bool { return now.RaftState == raft.StatePreCandidate })
		case <-over:
			return true
		case <-ctx.Done():
			return false
		case <-q.ctx.Done():
			return false
		}
	}
}

func (q *Quorum) campaignIf(wanted func(raft.BasicStatus) bool) {
	q.post(func(n *node) {
		if status := n.raft.BasicStatus(); status.Lead == raft.None && !n.paused() && wanted(status) {
			_ = n.raft.Campaign() // never fails
		}
	})
}

// HandOver has the leader make way for another voter. If ctx ends first, Raft
// goes on trying, and commits nothing, until an election timeout or Interrupt.
func (q *Quorum) HandOver(ctx context.Context, to Member) error {
	_, changed := q.leader.Watch()
	if !query(q, func(n *node) bool {
		if n.leading() {
			n.raft.TransferLeader(to.raftID())
		}
		return n.leading()
	}) {
		return errNotLeader
	}
	select {
	case <-changed:
		return context.Cause(q.ctx)
	case <-time.After(q.options.Timeout):
		return errNoHandOver
	case <-ctx.Done():
		return context.Cause(ctx)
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
