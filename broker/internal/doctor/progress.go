package doctor

import (
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

const (
	// settleTime is how long members get, after a rebalance, to show progress.
	settleTime = observe.Window - 2*time.Second
	// overdue is how long a commit that comes every commitInterval may stay away.
	// It is less than the window, since the last one can follow a hang by a whole interval.
	overdue = commitInterval + 3*time.Second
	// minReplay is the least that is worth calling a late commit, and farReplay
	// is as much as one poll of Java's client hands over.
	minReplay, farReplay = 50, 500
	// maxPollGrowth bounds how much longer than the last a poll is expected to take.
	// The pace of a few records says little about a thousand.
	maxPollGrowth = 20
)

// progress is how a group is getting on in a partition.
type progress int

const (
	// unclear is a place that has stopped, but not for long enough to say why.
	unclear progress = iota
	moving
	uncommitted
	stuck
	firstPoll
	silent
)

// checkGroups looks at each group's own doings.
func (e *examination) checkGroups() {
	for _, whole := range e.groups {
		g := e.withoutFollowed(whole)
		e.checkRebalances(g)
		e.checkRetention(g)
		e.checkNoConsumers(g)
		e.checkIdleConsumers(g)
		e.checkStreamsTopics(g)

		places := map[progress][]*place{}
		for _, p := range g.places {
			state := p.progress(g)
			switch {
			case state != stuck && state != uncommitted, p.looping():
			case state == stuck && e.isThrottled(p):
				state = moving // as fast as its quota lets it
			case !p.outlivedCommit(g), e.Survey.NoController: // its commits may be what fails
				state = unclear
			case p.inFirstPoll(g) && (state == stuck || p.fetchedOnlyAtFirst() && p.reader.Offset-p.done.Now() <= farReplay):
				state = firstPoll
			}
			places[state] = append(places[state], p)
		}
		e.checkSilentMembers(g, places[silent])
		for _, topic := range byTopic(places[firstPoll]) {
			e.checkFirstPolls(g, topic)
		}
		for _, p := range places[stuck] {
			e.findStuck(g, p)
		}
		for _, topic := range byTopic(places[uncommitted]) {
			e.checkLateCommits(g, topic)
		}
		for _, topic := range byTopic(places[moving]) {
			e.checkFallingBehind(g, topic)
		}
		whole.behind = g.behind
	}
}

// byTopic splits places that are in order.
func byTopic(places []*place) (topics [][]*place) {
	for i, p := range places {
		if i == 0 || places[i-1].Topic != p.Topic {
			topics = append(topics, nil)
		}
		topics[len(topics)-1] = append(topics[len(topics)-1], p)
	}
	return topics
}

func (p *place) progress(g *group) progress {
	waited, _ := p.HighWatermark.Passed(p.firstUnread())
	still, r := p.done.Still(), p.reader
	owned := p.member != nil && g.settled() >= settleTime
	switch {
	case g.Type == protocol.ShareGroup: // its members share partitions, and commit nothing
		return unclear
	case len(g.Members) == 0 && (g.Quiet > overdue || g.settled() < settleTime), p.heldByTransaction():
		return unclear
	case p.lag() == 0:
		return moving
	case p.member != nil && p.member.IsSilent():
		return silent
	case owned && p.looping() && r.FirstRewound >= settleTime:
		return stuck
	case p.inLongPoll():
		return moving
	case still <= commitDue:
		if p.looping() || p.mayHaveHalted() {
			return unclear
		}
		return moving
	case owned && min(still, waited) >= observe.Window && p.readsOn(g):
		return uncommitted
	case still < p.patience(g) && p.patience(g) > overdue, p.waitsItsTurn(g):
		return moving
	case owned && waited >= observe.Window && still >= overdue && !p.readsOn(g):
		return stuck
	}
	return unclear
}

func (p *place) heldByTransaction() bool {
	return p.unread.Nothing && p.lag() > 0 && (p.reader == nil || p.reader.ReadCommitted)
}

// looping says that the reader keeps going back to one offset.
func (p *place) looping() bool {
	return p.reader != nil && p.reader.Rewinds >= 2 && p.reader.Rewound < overdue
}

// inLongPoll says that the member is slow to commit only because its polls are long.
func (p *place) inLongPoll() bool {
	r := p.reader
	if r == nil {
		return false
	}
	if poll := largerPoll(r); poll.Step > 0 && poll.Busy >= commitInterval && r.Advanced <= commitDue {
		return true // it has just ended one, whose commit is still to come
	}
	return p.commitsItsPolls() && r.Advanced < pollAllowance(r)
}

// commitsItsPolls says that all but the reader's last two answers are committed.
func (p *place) commitsItsPolls() bool {
	return p.done.Now() >= p.reader.Offset-p.reader.Step-p.reader.Prior.Step
}

// pollAllowance returns how long a reader may well take over its last answer, at the pace of those before.
func pollAllowance(r *observe.Reader) time.Duration {
	poll := largerPoll(r)
	if poll.Busy < 100*time.Millisecond || poll.Step == 0 {
		return 0
	}
	return time.Duration(1.5 * float64(poll.Busy) * min(float64(r.Step)/float64(poll.Step), maxPollGrowth))
}

// largerPoll returns the better guide to a reader's pace. A client that fetches one
// answer ahead gets what came during its last poll but one, so that long and short
// polls can take turns.
func largerPoll(r *observe.Reader) observe.Poll {
	if r.Earlier.Step > r.Prior.Step && r.Earlier.Busy > r.Prior.Busy {
		return r.Earlier
	}
	return r.Prior
}

// mayHaveHalted says that the reader stopped when the backlog began, and that
// its last commit may be only of what it had done by then.
func (p *place) mayHaveHalted() bool {
	r := p.reader
	return r != nil && r.Advanced > commitInterval && p.waited() <= r.Advanced+2*time.Second && r.Advanced-p.done.Still() <= commitDue
}

// waitsItsTurn says that the member is working off a backlog in another
// partition. Clients hand over all that they hold of one before the next.
func (p *place) waitsItsTurn(g *group) bool {
	return p.member != nil && slices.ContainsFunc(g.places, func(other *place) bool {
		still := other.done.Still()
		return other != p && other.member == p.member && other.committed && still < overdue && other.waited() > still+2*time.Second && !other.mayHaveHalted()
	})
}

// patience returns how long the next commit may take, going by the last.
func (p *place) patience(g *group) time.Duration {
	if !p.committed {
		return overdue
	}
	offset, since := p.LogStartOffset, g.settled()
	if before := p.done.Before(); before != nil {
		offset, since = before.Now(), min(since, before.Still())
	}
	waited, _ := p.HighWatermark.Passed(offset)
	if took := min(since, waited) - p.done.Still(); took > commitDue {
		return 2 * took
	}
	return overdue
}

// readsOn tells a member that works and does not commit from one that is stuck.
// Clients fetch ahead, so a stuck one may have fetched too.
func (p *place) readsOn(g *group) bool {
	r := p.reader
	switch {
	case r == nil, r.Offset <= p.done.Now(), p.looping(), r.Fetched >= settleTime, p.ownerCommits(g):
		return false
	case r.Advanced < commitInterval:
		return true
	case r.Offset < p.LastStable:
		return false
	}
	// It has everything, and waits for more, as a client does whatever its application is doing.
	waited, _ := p.HighWatermark.Passed(p.done.Now())
	cameBack := r.Advanced < min(p.done.Still(), waited)-2*time.Second
	return cameBack || !p.committed || r.Offset-p.done.Now() >= farReplay
}

// fetchedOnlyAtFirst says that all which the reader has came with its first fetches.
func (p *place) fetchedOnlyAtFirst() bool {
	return p.reader != nil && p.reader.Advanced >= max(p.firstPollAge()-commitInterval, commitInterval)
}

// ownerCommits says that the member does commit, and has nothing new to say of this partition.
func (p *place) ownerCommits(g *group) bool {
	lately := min(p.done.Still()-2*time.Second, settleTime)
	return len(g.Members) == 1 && g.Quiet < lately || slices.ContainsFunc(g.places, func(other *place) bool {
		return other.member == p.member && other.committed && other.done.Still() < lately
	})
}
