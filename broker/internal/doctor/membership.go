package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/observe"
)

func (e *examination) checkNoConsumers(g *group) {
	// A group with no members that goes on committing has consumers that assign themselves.
	if len(g.Members) > 0 || min(g.Quiet, g.settled()) < settleTime {
		return
	}
	var lag int64
	var waited time.Duration
	var worst *place
	for _, p := range g.places {
		lag, waited = lag+p.lag(), max(waited, p.waited())
		if worst == nil || p.lag() > worst.lag() {
			worst = p
		}
	}
	if waited >= settleTime {
		e.find(Finding{
			Kind: NoConsumers, Severity: Critical, Group: g.ID, Topic: worst.Topic,
			Evidence: fmt.Sprintf("the group has 0 members and a backlog of %s; the oldest has waited %s", records(lag), span(waited)),
			Advice:   "Start its consumers, or find out why they left. If the group is no longer wanted, delete it.",
		})
	}
}

func (e *examination) checkIdleConsumers(g *group) {
	if g.State != "Stable" || g.settled() < settleTime || len(g.places) == 0 {
		return
	}
	partitions, idle := 0, 0
	for _, member := range g.Members {
		if partitions += len(member.Assigned); len(member.Assigned) == 0 {
			idle++
		}
	}
	if idle == 0 {
		return
	}
	advice := fmt.Sprintf("A partition has one reader in a group: add partitions, run no more than %d members, or use a share group.", partitions)
	if partitions >= len(g.Members) {
		advice = "There are partitions enough, but the assignor deals each topic out alone: use the cooperative-sticky or the uniform one."
	}
	e.find(Finding{
		Kind: IdleConsumers, Severity: Warning, Group: g.ID, Topic: g.places[0].Topic,
		Evidence: fmt.Sprintf("%d members share %s, so %d of them have nothing to read", len(g.Members), plural(partitions, "partition"), idle),
		Advice:   advice,
	})
}

// remedies has the advice for each cause that can make a storm.
var remedies = map[string]string{
	"poll interval":   "A member takes longer between polls than max.poll.interval.ms: raise it, or lower max.poll.records.",
	"session timeout": "Members die or stall without leaving: look for crashes, long pauses and network trouble, or raise session.timeout.ms.",
	"leave":           "Members keep leaving and coming back: look for a restart loop or a consumer made for each task, and set group.instance.id to ride out restarts.",
	"join":            "New members keep joining: look for a restart loop, or a consumer made for each task and never closed.",
	"subscription":    "Members keep changing what they subscribe to: subscribe once, and give different topics different groups.",
	"partitions":      "Subscribed topics keep being created, grown or deleted: do that in one go, or narrow the pattern.",
	"rejoin":          "A member keeps asking for a rebalance though nothing has changed: look for a forced rebalance in its code, or an assignor that never settles.",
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
	const period, calm, listed = time.Minute, 20 * time.Second, 6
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
	timeouts, changes := causes["poll interval"]+causes["session timeout"], causes["subscription"]+causes["partitions"]+causes["rejoin"]
	storm := comebacks >= 3 || comebacks == 2 && causes["leave"] >= 3 || comebacks >= 1 && timeouts >= 2 ||
		changes >= 3 || causes["join"] >= 8 && lasted >= observe.Window
	if !storm || lasted < commitInterval || len(generations) < 3 {
		return
	}

	main := "join"
	for _, cause := range []string{"rejoin", "leave", "partitions", "subscription", "session timeout", "poll interval"} {
		if causes[cause] >= 2 && (main == "join" || causes[cause] >= causes[main]) {
			main = cause
		}
	}
	var latest []string
	for _, r := range slices.Backward(recent[max(len(recent)-listed, 0):]) {
		latest = append(latest, fmt.Sprintf("%s ago, %s", span(r.Age), strings.TrimSuffix(r.Cause+" of "+r.MemberID, " of ")))
	}
	finding := Finding{
		Kind: RebalanceStorm, Severity: Critical, Group: g.ID, Advice: remedies[main],
		Evidence: fmt.Sprintf("%d rebalances in %s: %s", len(generations), span(recent[0].Age), strings.Join(latest, "; ")),
	}
	if len(g.places) > 0 {
		finding.Topic = g.places[0].Topic
	}
	e.find(finding)
}
