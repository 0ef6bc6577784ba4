package quorum

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

const (
	// hurryMargin is what Raft's timeouts start high by, so that they can be lowered.
	hurryMargin = time.Nanosecond
	// turnLength separates the voters' campaigns, which would split the vote if
	// they came together. It leaves room for an election's syncs.
	turnLength = 200 * time.Millisecond
	// campaignRounds bounds the campaigns for one dead leader. Without a
	// majority they cannot win, and Raft's own timeouts take over.
	campaignRounds = 5
)

// Leader returns the leader as far as this node knows, or no member, and a
// channel that is closed when that changes.
func (q *Quorum) Leader() (Member, <-chan struct{}) { return q.leader.Watch() }

// LastLeader returns the latest leader that this node has known. Another
// voter's campaign, even a hopeless one, makes Leader forget it.
func (q *Quorum) LastLeader() Member {
	q.leaderMu.Lock()
	defer q.leaderMu.Unlock()
	return q.lastLeader
}

// Leading reports whether this node is the leader.
func (q *Quorum) Leading() bool { return q.leader.Load().ID == q.self.ID }

func (q *Quorum) observeLeader() {
	note := func() {
		// Observations can arrive out of order, so only Raft's present state counts.
		q.leaderMu.Lock()
		defer q.leaderMu.Unlock()
		address, _ := q.raft.LeaderWithID()
		if address != "" {
			q.lastLeader = memberAt(address)
		}
		q.leader.Store(memberAt(address))
	}
	q.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, changed := o.Data.(raft.LeaderObservation); changed {
			note()
		}
		return false
	}))
	note()
}

// Hurry has a voter that has just started look for a leader without first
// sitting out a timeout: at once if it is the first or only voter, and
// otherwise in its turn. A running leader is not disturbed, since the others
// refuse the pre-vote. It works once.
func (q *Quorum) Hurry(ctx context.Context) {
	turn := q.turnAmong(q.Voters())
	if turn < 0 || !watch.Sleep(ctx, time.Duration(turn)*turnLength) {
		return
	}
	// Raft rechecks its leader's silence whenever this timeout is lowered.
	config := q.raft.ReloadableConfig()
	config.HeartbeatTimeout = q.options.Timeout
	if err := q.raft.ReloadConfig(config); err != nil {
		q.options.Logger.Warn().Err(err).Msg("cannot hurry the controller election")
	}
}

// Succeed elects a successor to a leader whose process is known to be gone,
// without waiting for its silence to grow long. That is what lets the timeout
// be generous enough for a busy machine.
func (q *Quorum) Succeed(ctx context.Context, gone Member) {
	survivors := slices.DeleteFunc(q.Voters(), func(m Member) bool { return m.ID == gone.ID })
	turn := q.turnAmong(survivors)
	if turn < 0 {
		return
	}
	pause, newcomers := time.Duration(turn)*turnLength, q.transport.newcomerCampaigns.Load()
	for round := range campaignRounds {
		// Raft counts a vote that it grants as contact, and that candidate must be left to finish.
		contact := q.raft.LastContact()
		if !q.staysLeaderless(ctx, gone, pause) {
			return
		}
		// A newcomer hears nothing of this node's campaigns, which would spend each term ahead of it.
		if q.transport.newcomerCampaigns.Load() != newcomers {
			return
		}
		if q.raft.LastContact().Equal(contact) {
			q.transport.campaign()
		}
		// Campaigns that met are drawn further apart, as a slow machine needs.
		pause = time.Duration(len(survivors)+1+turn) * turnLength << round
	}
}

// staysLeaderless waits out a pause, and reports false as soon as a leader is elected.
func (q *Quorum) staysLeaderless(ctx context.Context, gone Member, pause time.Duration) bool {
	over := time.After(pause)
	for {
		leader, changed := q.leader.Watch()
		switch leader.ID {
		case "":
			// From here on even the same member would be a new leader.
			gone = Member{}
		case gone.ID:
		default:
			return false
		}
		select {
		case <-changed:
		case <-over:
			return true
		case <-ctx.Done():
			return false
		}
	}
}

func (q *Quorum) turnAmong(voters []Member) int {
	return slices.IndexFunc(voters, func(m Member) bool { return m.ID == q.self.ID })
}
