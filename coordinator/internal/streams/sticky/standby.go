package sticky

import "slices"

// placeStandbys gives each stateful task its standbys, in as many other processes as
// there are. Members that have the state come first, as long as they stay within their share.
func (a *assignment) placeStandbys() {
	processes := map[string]bool{}
	for _, member := range a.members {
		processes[member.Process] = true
	}
	wanted := func(p *placement) int {
		if !p.stateful {
			return 1
		}
		holders := 1 + a.Standbys
		if p.warming {
			holders++
		}
		return min(holders, len(processes))
	}
	total := 0
	for _, p := range a.tasks {
		total += wanted(p)
	}

	// Going backwards meets first the tasks that their owners have just lost.
	shares := a.loads.sharesOf(total)
	for _, p := range slices.Backward(a.tasks) {
		for _, m := range append([]int{p.owner}, p.copies...) {
			if m != nobody && len(p.holders) < wanted(p) && a.isElsewhere(p, m) && a.isApart(p, m) && shares.take(m) {
				a.give(p, m)
			}
		}
	}
	for _, p := range slices.Backward(a.tasks) {
		for len(p.holders) < wanted(p) {
			a.give(p, a.nextStandby(p))
		}
	}
}

// nextStandby returns the least loaded member in another process, and if it can, one with other tags.
func (a *assignment) nextStandby(p *placement) int {
	if m := a.loads.least(func(m int) bool { return a.isElsewhere(p, m) && a.isApart(p, m) }); m != nobody {
		return m
	}
	// The tags have too few values, so the member that shares the fewest will do.
	best := nobody
	for m := range a.members {
		if !a.isElsewhere(p, m) {
			continue
		}
		if best == nobody {
			best = m
		} else if more := a.sharedTags(p, m) - a.sharedTags(p, best); more < 0 || more == 0 && a.isBetterAmongEquals(p, m, best) {
			best = m
		}
	}
	return best
}

func (a *assignment) isBetterAmongEquals(p *placement, m, other int) bool {
	if has := slices.Contains(p.copies, m); has != slices.Contains(p.copies, other) {
		return has
	}
	return a.loads.of[m] < a.loads.of[other]
}

// isElsewhere reports whether a member's process has not been given the task.
func (a *assignment) isElsewhere(p *placement, m int) bool {
	return !slices.ContainsFunc(p.holders, func(holder int) bool { return a.members[holder].Process == a.members[m].Process })
}

func (a *assignment) isApart(p *placement, m int) bool { return a.sharedTags(p, m) == 0 }

// sharedTags counts the tags for which a member has the same value as one of the task's holders.
func (a *assignment) sharedTags(p *placement, m int) (shared int) {
	for tag, value := range a.members[m].Tags {
		if slices.ContainsFunc(p.holders, func(holder int) bool { return a.members[holder].Tags[tag] == value }) {
			shared++
		}
	}
	return shared
}
