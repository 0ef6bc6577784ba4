package rules

import (
	"slices"
	"time"
)

// Proposal asks the controller for a new ISR. It is never modified.
type Proposal struct {
	LeaderEpoch, PartitionEpoch int32
	// Followers are the ISR's members beside the leader, each with the broker
	// epoch of its last fetch, so that the controller can refuse one that has
	// since restarted.
	Followers []Member
	// Resigns says that the leader is no member, so that one of the followers is elected.
	Resigns bool
}

func (p *Proposal) includes(id int32) bool {
	return p != nil && slices.ContainsFunc(p.Followers, func(member Member) bool { return member.ID == id })
}

// Awaits reports whether the outcome of a proposal is still open.
func (l *Leader) Awaits(proposal *Proposal) bool { return l.proposal == proposal }

// Refused withdraws a proposal that is certain never to have taken effect. No
// other failure may be reported: a timeout, or a complaint that the epochs are
// stale, can hide an earlier success, which [Leader.Reassigned] will bring.
func (l *Leader) Refused(proposal *Proposal, now time.Time) Actions {
	if l.Awaits(proposal) {
		l.proposal = nil
	}
	return l.act(nil, now)
}

// expansion proposes a follower that holds everything committed. A new leader's
// high watermark can trail what its predecessor committed, but the start of its
// epoch cannot.
func (l *Leader) expansion(candidate *Follower, now time.Time) *Proposal {
	if l.proposal != nil || candidate.InSync || candidate.diskLags(l.limits.MaxLag, now) || l.lacksRoom(candidate, now) ||
		l.holds(candidate.EndOffset, candidate.syncedOffset) < max(l.highWatermark, l.epochStartOffset) || !l.eligible(candidate.Member) {
		return nil
	}
	return l.propose(func(follower *Follower) bool { return follower.InSync || follower == candidate })
}

// shrinkage proposes to drop the followers that have lagged for too long.
func (l *Leader) shrinkage(now time.Time) *Proposal {
	lags := func(follower Follower) bool {
		return follower.InSync && follower.lags(l.endOffset, l.limits.MaxLag, now)
	}
	if l.proposal != nil || !slices.ContainsFunc(l.followers, lags) {
		return nil
	}
	return l.propose(func(follower *Follower) bool { return follower.InSync && !lags(*follower) })
}

// Expel proposes to drop followers that do not lag, unless another change is
// under way. They stay out only while they are not [Eligible].
func (l *Leader) Expel(unwanted func(id int32) bool, now time.Time) Actions {
	if l.proposal != nil || !slices.ContainsFunc(l.followers, func(f Follower) bool { return f.InSync && unwanted(f.ID) }) {
		return l.act(nil, now)
	}
	return l.act(l.propose(func(f *Follower) bool { return f.InSync && !unwanted(f.ID) }), now)
}

func (l *Leader) propose(keep func(*Follower) bool) *Proposal {
	proposal := &Proposal{LeaderEpoch: l.assignment.LeaderEpoch, PartitionEpoch: l.assignment.PartitionEpoch}
	for i := range l.followers {
		if follower := &l.followers[i]; keep(follower) {
			proposal.Followers = append(proposal.Followers, follower.Member)
		}
	}
	return proposal
}
