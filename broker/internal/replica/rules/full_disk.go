package rules

import "time"

// A replica whose disk is full leaves the ISR at the first write that it cannot take,
// but only if min ISR replicas with room remain. If too few do, no change would let a
// write commit, so the partition stays as it is and goes on serving its consumers.

// Resign proposes an ISR of the followers that have room, for a leader that has none.
// They must hold the whole log, so that what was acknowledged with acks=1 is kept too.
func (l *Leader) Resign(now time.Time) Actions {
	if l.proposal != nil {
		return l.act(nil, now)
	}
	proposal := l.propose(func(f *Follower) bool { return f.InSync && !f.Full })
	for _, member := range proposal.Followers {
		if l.follower(member.ID).EndOffset != l.endOffset {
			return l.act(nil, now)
		}
	}
	if len(proposal.Followers) < max(l.minISR(), 1) {
		return l.act(nil, now)
	}
	proposal.Resigns = true
	return l.act(proposal, now)
}

// withoutFull proposes to drop the followers whose disks are full, if this one holds up a write for that reason.
func (l *Leader) withoutFull(follower *Follower) *Proposal {
	if l.proposal != nil || !follower.InSync || !l.isStuck(follower) {
		return nil
	}
	proposal := l.propose(func(f *Follower) bool { return f.InSync && !f.Full })
	if 1+len(proposal.Followers) < l.minISR() {
		return nil
	}
	return proposal
}

func (l *Leader) isStuck(f *Follower) bool { return f.Full && f.EndOffset < l.endOffset }

// noteLeaving bars a follower whose disk keeps filling and clearing, or it would come and go with each byte freed.
func (f *Follower) noteLeaving(maxLag time.Duration, now time.Time) {
	if !f.Full {
		return
	}
	if !f.leftFullAt.IsZero() && now.Sub(f.leftFullAt) < 2*maxLag {
		f.barredUntil = now.Add(maxLag)
	}
	f.leftFullAt = now
}

// lacksRoom reports whether a full disk keeps a follower out of the ISR. No bar holds while the ISR needs it.
func (l *Leader) lacksRoom(f *Follower, now time.Time) bool {
	return l.isStuck(f) || now.Before(f.barredUntil) && !l.UnderMinISR()
}

// readmission proposes a follower whose bar has ended. One with nothing to copy is not heard from.
func (l *Leader) readmission(now time.Time) *Proposal {
	for i := range l.followers {
		if f := &l.followers[i]; f.lastFetchAt.After(f.leftFullAt) && f.lastFetchAt.Before(f.barredUntil) {
			if proposal := l.expansion(f, now); proposal != nil {
				return proposal
			}
		}
	}
	return nil
}
