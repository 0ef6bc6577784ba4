package doctor

import (
	"fmt"
	"slices"
)

func (e *examination) findStuck(g *group, p *place) {
	offset, since := p.done.Now(), min(p.done.Still(), p.waited())
	doing, where := "it has fetched nothing beyond", "at"
	switch r := p.reader; {
	case r == nil:
	case p.looping():
		offset, since, doing = r.RewoundTo, r.FirstRewound, fmt.Sprintf("it has gone back to fetch from there %d times", r.Rewinds)
	case r.Offset > offset:
		doing, where = fmt.Sprintf("it has fetched up to offset %d", r.Offset), "at or just after"
	}
	g.behind = true
	e.stuck = append(e.stuck, stuckAt{len(e.findings), p, max(offset, p.firstUnread())})
	e.find(Finding{
		Kind: StuckPartition, Severity: Critical, Group: g.ID, Topic: p.Topic, Partition: &p.Partition.Partition,
		Evidence: fmt.Sprintf("member %s has not got past offset %d for %s, with %s waiting; %s", p.member.ID, offset, span(since), records(p.lag()), doing),
		Advice: fmt.Sprintf("Look at the record %s offset %d and at the member's log: its handler may be failing or hanging, or the partition may be paused. To skip the record, stop the group and reset this partition past it.",
			where, offset),
	})
}

// checkLateCommits gives one finding a topic, which names the partition with most to replay.
func (e *examination) checkLateCommits(g *group, topic []*place) {
	replay := func(p *place) int64 { return p.reader.Offset - p.done.Now() }
	// A member that has only just taken a partition over has had no turn to commit.
	topic = slices.DeleteFunc(slices.Clone(topic), func(p *place) bool { return p.reader.Began < settleTime })
	if len(topic) == 0 {
		return
	}
	var total int64
	p := topic[0]
	for _, other := range topic {
		if total += replay(other); replay(other) > replay(p) {
			p = other
		}
	}
	if total < minReplay {
		return
	}
	last := fmt.Sprintf("its last commit, of offset %d, was at least %s ago", p.done.Now(), span(p.done.Still()))
	if !p.committed {
		last = fmt.Sprintf("it has committed nothing since it began at offset %d, %s ago", p.done.Now(), span(p.done.Still()))
	}
	advice := "Commit more often: after each batch that has been processed, or with a shorter auto.commit.interval.ms. If it does that already, its handler is stuck while the client fetches ahead."
	if p.inFirstPoll(g) && p.fetchedOnlyAtFirst() {
		advice = "The member may still be working on its first poll; its log says whether it is. If so, a lower max.poll.records makes it commit sooner. Otherwise commit more often."
	}
	e.find(Finding{
		Kind: LateCommits, Severity: Warning, Group: g.ID, Topic: p.Topic, Partition: &p.Partition.Partition,
		Evidence: fmt.Sprintf("member %s has fetched up to offset %d, but %s; a crash now would replay up to %s in %s",
			p.member.ID, p.reader.Offset, last, records(total), plural(len(topic), "partition")),
		Advice: advice,
	})
}
