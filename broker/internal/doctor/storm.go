package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
)

const (
	// Up to maxListed events are listed one by one.
	maxListed = 6
	// A coordinator keeps only so many events, so a storm of franticRounds may show no length at all.
	franticRounds = 12
)

// remedies has the advice for each cause that can make a storm.
var remedies = map[string]string{
	"poll interval":   "A member takes longer between polls than max.poll.interval.ms: raise it, or lower max.poll.records.",
	"session timeout": "Members die or stall without leaving: look for crashes, long pauses and network trouble, or raise session.timeout.ms.",
	"leave":           "Members keep leaving and coming back: look for a restart loop or a consumer made for each task, and set group.instance.id to ride out restarts.",
	"join":            "New members keep joining: look for a restart loop, or a consumer made for each task and never closed.",
	"subscription":    "Members keep changing what they subscribe to: subscribe once, and give different topics different groups.",
	"partitions":      "Subscribed topics keep being created, grown or deleted: do that in one go, or narrow the pattern.",
	"rejoin":          "A member keeps asking for a rebalance though nothing has changed: look for a forced rebalance in its code, or an assignor that never settles.",
	"forced":          "Rebalances keep being asked for from outside the group: stop whatever injects that fault.",
}

// withoutFollowUps returns a period's events without the rejoins that others bring
// about: those in the same round, and in a cooperative rebalance's second one.
func withoutFollowUps(events []observe.Rebalance, period time.Duration) []observe.Rebalance {
	explained := map[int32]bool{}
	for _, r := range events {
		if r.Cause != "rejoin" {
			explained[r.Generation], explained[r.Generation+1] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(events), func(r observe.Rebalance) bool {
		followUp := r.Cause == "rejoin" && explained[r.Generation]
		explained[r.Generation] = true
		return followUp || r.Age > period
	})
}

// checkRebalances lets a group start, grow or stop: each of those is a cluster
// of joins or of leaves, and is over soon.
func (e *examination) checkRebalances(g *group) {
	const period, calm = time.Minute, 20 * time.Second
	recent := withoutFollowUps(g.Rebalances, period)
	if len(recent) < 3 || recent[len(recent)-1].Age > calm {
		return
	}
	causes, generations := map[string]int{}, map[int32]bool{}
	// A comeback is a join that follows any other cause.
	comebacks, disturbed := 0, false
	for _, r := range recent {
		causes[r.Cause]++
		generations[r.Generation] = true
		if r.Cause == "join" && disturbed {
			comebacks++
		}
		disturbed = r.Cause != "join"
	}
	lasted := recent[0].Age - recent[len(recent)-1].Age
	timeouts, changes := causes["poll interval"]+causes["session timeout"], causes["subscription"]+causes["partitions"]+causes["rejoin"]+causes["forced"]
	storm := comebacks >= 3 || comebacks == 2 && causes["leave"] >= 3 || comebacks >= 1 && timeouts >= 2 ||
		changes >= 3 || causes["join"] >= 8 && lasted >= observe.Window
	if !storm || lasted < commitInterval && len(generations) < franticRounds || len(generations) < 3 {
		return
	}

	main := "join"
	for _, cause := range []string{"rejoin", "forced", "leave", "partitions", "subscription", "session timeout", "poll interval"} {
		if causes[cause] >= 2 && (main == "join" || causes[cause] >= causes[main]) {
			main = cause
		}
	}
	finding := Finding{
		Kind: RebalanceStorm, Severity: Critical, Group: g.ID, Advice: remedies[main],
		Evidence: fmt.Sprintf("%d rebalances in %s: %s", len(generations), span(recent[0].Age), account(recent)),
	}
	if len(g.places) > 0 {
		finding.Topic = g.places[0].Topic
	}
	e.find(finding)
}

// account words every event, latest first: one by one if they are few, and
// otherwise by member and cause.
func account(events []observe.Rebalance) string {
	latestFirst := slices.Clone(events)
	slices.Reverse(latestFirst)
	sets := slices.Collect(slices.Chunk(latestFirst, 1))
	if len(sets) > maxListed {
		sets = gather(latestFirst, func(r observe.Rebalance) string { return r.MemberID })
	}
	if len(sets) > maxListed {
		// A member that restarts has a new id each time.
		sets = gather(latestFirst, func(r observe.Rebalance) string { return cmp.Or(r.ClientID, r.MemberID) })
	}
	var words []string
	for _, set := range sets {
		last, members := set[0], map[string]bool{}
		for _, r := range set {
			members[r.MemberID] = true
		}
		what := strings.TrimSuffix(last.Cause+" of "+last.MemberID, " of ")
		if len(members) > 1 {
			what += fmt.Sprintf(" and %d more of client %q", len(members)-1, last.ClientID)
		}
		if len(set) == 1 {
			words = append(words, fmt.Sprintf("%s ago, %s", span(last.Age), what))
		} else {
			words = append(words, fmt.Sprintf("%d times until %s ago, %s", len(set), span(last.Age), what))
		}
	}
	return strings.Join(words, "; ")
}

// gather splits events by cause and by who is behind them, and keeps their order.
func gather(events []observe.Rebalance, who func(observe.Rebalance) string) (sets [][]observe.Rebalance) {
	for _, r := range events {
		at := slices.IndexFunc(sets, func(set []observe.Rebalance) bool { return set[0].Cause == r.Cause && who(set[0]) == who(r) })
		if at < 0 {
			at, sets = len(sets), append(sets, nil)
		}
		sets[at] = append(sets[at], r)
	}
	return sets
}
