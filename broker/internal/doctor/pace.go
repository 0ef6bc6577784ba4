package doctor

import (
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
)

// clearSurplus is by how much one commit must outrun production. Sampling alone can add a fifth.
const clearSurplus = 1.25

// noteRecovery has a group that has begun to work off a backlog go by its latest
// commits, which the usual rate would average with the slow time before them.
func (l lagging) noteRecovery() {
	if !slices.ContainsFunc(l, func(p *place) bool { return p.waited() > commitDue }) {
		return
	}
	// A member commits all its partitions together, though it may read them in turn.
	byMember := map[*observe.Member]lagging{}
	for _, p := range l {
		byMember[p.member] = append(byMember[p.member], p)
	}
	paces, total := map[*place]float64{}, 0.0
	for _, owned := range byMember {
		from, to, ok := owned.latestInterval()
		for _, p := range owned {
			if paces[p] = p.consumeRate(); ok && p.committed {
				paces[p] = float64(max(p.done.Now()-p.done.At(from), 0)) / (from - to).Seconds()
			}
			total += paces[p]
		}
	}
	if produced, consumed := l.rates(); total > max(clearSurplus*produced, consumed) {
		for p, pace := range paces {
			p.recentPace = &pace
		}
	}
}

// latestInterval returns the ages of a member's last commit, and of one about a commit interval before, or of its joining.
func (l lagging) latestInterval() (from, to time.Duration, ok bool) {
	var commits []time.Duration
	for _, p := range l {
		for i := 1; p.committed && i < len(p.done); i++ {
			if p.done[i].Value != p.done[i-1].Value {
				commits = append(commits, p.done[i].Age)
			}
		}
	}
	if slices.Sort(commits); len(commits) == 0 || commits[0] > commitDue {
		return 0, 0, false
	}
	to = commits[0]
	if i, _ := slices.BinarySearch(commits, to+commitInterval-time.Second/2); i < len(commits) {
		from = commits[i]
	}
	if joined := l[0].joined; joined > to+time.Second && joined < from || from == 0 && joined < ratePeriod {
		from = joined
	}
	return from, to, from > to+time.Second
}
