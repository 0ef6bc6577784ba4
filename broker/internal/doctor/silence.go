package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
)

// slowFirstPoll is how long a first poll may take before it is worth a word.
const slowFirstPoll = time.Minute

// outlivedCommit says that the member was still heard from when its commit was overdue.
// Until then it may have been killed, which looks the same from the partition.
func (p *place) outlivedCommit(g *group) bool {
	silence, patience := p.member.Silence, p.patience(g)
	if r := p.reader; r != nil && max(r.Advanced-silence, 0) < pollAllowance(r) && p.commitsItsPolls() {
		return false
	}
	return min(p.done.Still(), p.waited())-silence > commitInterval+time.Second && (patience <= overdue || p.done.Still()-silence >= patience)
}

// inFirstPoll says that the member has yet to commit its first progress, and is within the
// time that it asked to have for a poll. Until that ends, nothing tells slow from stuck.
func (p *place) inFirstPoll(g *group) bool {
	return p.member != nil && p.joined > 0 && p.lag() > 0 && p.firstPollAge() < p.member.PollInterval && !g.progressed[p.member]
}

func (p *place) firstPollAge() time.Duration { return min(p.joined, p.waited()) }

// hasProgressed says that the owner has committed beyond where it began.
func (p *place) hasProgressed() bool {
	return p.committed && p.done.Still() < p.joined && (p.reader == nil || p.done.Now() > p.reader.First)
}

func (e *examination) checkFirstPolls(g *group, topic []*place) {
	if i := slices.IndexFunc(topic, func(p *place) bool { return p.firstPollAge() >= slowFirstPoll }); i >= 0 {
		p := topic[i]
		e.find(Finding{
			Kind: SlowFirstPoll, Severity: Warning, Group: g.ID, Topic: p.Topic,
			Evidence: fmt.Sprintf("member %s is alive, and has had records for %s without committing any; it has asked for up to %s a poll",
				p.member.ID, span(p.firstPollAge()), span(p.member.PollInterval)),
			Advice: "Its log says whether it is working. If so, a lower max.poll.records makes it commit sooner.",
		})
	}
}

// checkSilentMembers gives one finding for each that keeps records waiting.
func (e *examination) checkSilentMembers(g *group, places []*place) {
	held := map[*observe.Member]lagging{}
	for _, p := range places {
		held[p.member] = append(held[p.member], p)
	}
	for i := range g.Members {
		member := &g.Members[i]
		if owned := held[member]; len(owned) > 0 {
			g.behind = true
			e.find(Finding{
				Kind: SilentMember, Severity: Critical, Group: g.ID, Topic: owned[0].Topic,
				Evidence: fmt.Sprintf("member %s has not been heard from for %s, and still holds %s with %s waiting",
					member.ID, span(member.Silence), plural(len(owned), "partition"), records(owned.lagAt(0, 0))),
				Advice: "Its process has died, is frozen or is cut off. Its partitions are freed when its session ends, or at once if you evict it.",
			})
		}
	}
}
