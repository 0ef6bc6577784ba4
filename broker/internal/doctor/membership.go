package doctor

import (
	"fmt"
	"time"

	"github.com/klamm/klamm/protocol"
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
		backlog := records(lag)
		if g.behind = true; len(g.unseen) > 0 {
			backlog = "at least " + backlog
		}
		e.find(Finding{
			Kind: NoConsumers, Severity: Critical, Group: g.ID, Topic: worst.Topic,
			Evidence: fmt.Sprintf("the group has 0 members and a backlog of %s; the oldest has waited %s", backlog, span(waited)),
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
		if member.IsSilent() {
			return // the idle one may be its successor
		}
		if partitions += len(member.Assigned); len(member.Assigned) == 0 && !member.Standby {
			idle++
		}
	}
	if idle == 0 {
		return
	}
	advice := fmt.Sprintf("A partition has one reader in a group: add partitions, run no more than %d members, or use a share group.", partitions)
	if g.Type == protocol.StreamsGroup {
		advice = "There are more stream threads than tasks: lower num.stream.threads, or put the spare ones to use with streams.num.standby.replicas."
	} else if partitions >= len(g.Members) {
		advice = "There are partitions enough, but the assignor deals each topic out alone: use the cooperative-sticky or the uniform one."
	}
	e.find(Finding{
		Kind: IdleConsumers, Severity: Warning, Group: g.ID, Topic: g.places[0].Topic,
		Evidence: fmt.Sprintf("%d members share %s, which leaves %d with nothing to read", len(g.Members), plural(partitions, "partition"), idle),
		Advice:   advice,
	})
}
