package classic

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/internal/setting"
)

// gathering is the wait of group.initial.rebalance.delay.ms, which is repeated
// for as long as members keep arriving and the rebalance timeout allows.
type gathering struct {
	delay, left time.Duration
	grew        bool
}

// Rebalance has every member join again, unless they are doing so already.
func (g *Group) Rebalance() {
	switch g.state {
	case preparingRebalance:
		g.completeIfAllJoined()
		return
	case empty:
		g.enter(preparingRebalance)
		if delay := setting.GroupInitialRebalanceDelayMs.Get(g.broker.Settings()); delay > 0 {
			g.gathering = &gathering{delay: delay, left: max(g.rebalanceTimeout()-delay, 0)}
			g.phase.Reset(delay)
		} else {
			g.completeJoin()
		}
		return
	case completingRebalance:
		g.abandonSync(kerr.RebalanceInProgress)
	}
	g.enter(preparingRebalance)
	g.phase.Reset(g.rebalanceTimeout())
	g.completeIfAllJoined()
}

// ForceRebalance is Rebalance with no member as its cause.
func (g *Group) ForceRebalance() error {
	g.remember(rebalance.Event{Generation: g.generation, Cause: rebalance.Forced})
	g.Rebalance()
	return nil
}

func (g *Group) rebalanceTimeout() time.Duration {
	var longestMs int32
	for _, m := range g.members {
		longestMs = max(longestMs, m.RebalanceTimeoutMs)
	}
	return time.Duration(longestMs) * time.Millisecond
}

func (g *Group) completeIfAllJoined() {
	if g.state == preparingRebalance && g.gathering == nil && g.joining == len(g.members) && len(g.invited) == 0 {
		g.completeJoin()
	}
}

func (g *Group) phaseExpired() {
	switch wait := g.gathering; {
	case wait != nil && wait.grew && wait.left > 0:
		next := min(wait.delay, wait.left)
		wait.grew, wait.left = false, wait.left-next
		g.phase.Reset(next)
	case g.state == preparingRebalance:
		g.completeJoin()
	case g.unsynced > 0:
		g.evict(func(m *member) bool { return m.unsynced })
		g.Rebalance()
	}
}

// evict removes the members that were too slow for a phase of the rebalance.
func (g *Group) evict(late func(*member) bool) {
	for _, m := range g.ordered() {
		if late(m) {
			g.note(m, rebalance.PollInterval, nil)
			g.remove(m)
		}
	}
}

// completeJoin begins the next generation with those who have joined. Static
// members keep their place until their session ends.
func (g *Group) completeJoin() {
	g.phase.Stop()
	g.gathering = nil
	g.evict(func(m *member) bool { return m.join == nil && m.InstanceID == nil })
	members := g.ordered()
	if len(members) == 0 {
		g.becomeEmpty()
		return
	}
	if leader := g.members[g.leader]; leader == nil || leader.join == nil {
		first := slices.IndexFunc(members, func(m *member) bool { return m.join != nil })
		if first < 0 {
			// Only absent static members are left. One will return, or all expire.
			g.phase.Reset(max(g.rebalanceTimeout(), time.Second))
			return
		}
		g.leader = members[first].ID
	}

	g.generation++
	g.protocol = g.Snapshot().ElectProtocol()
	g.noteSubscriptions()
	g.partitions = g.countPartitions()
	g.enter(completingRebalance)
	for _, m := range members {
		g.answerJoin(m, g.joined(m))
		m.keepAlive()
		m.fresh, m.unsynced = false, true
	}
	g.unsynced = len(members)
	g.phase.Reset(g.rebalanceTimeout())
}

func (g *Group) becomeEmpty() {
	g.generation++
	g.protocol = ""
	g.noteSubscriptions()
	g.enter(empty)
	if err := g.store(); err != nil {
		// Nothing is lost: the next coordinator would wait out the old sessions.
		g.shard.Logger().Warn().Err(err).Str("group", g.id).Msg("cannot record that a group is empty")
	}
}

// ElectProtocol lets each member vote for its favourite among the protocols
// that all support. A tie goes to the one that got there first.
func (s *Snapshot) ElectProtocol() (winner string) {
	supporters, votes, most := map[string]int{}, map[string]int{}, 0
	for _, m := range s.Members {
		for _, p := range m.Protocols {
			supporters[p.Name]++
		}
	}
	for _, m := range s.Members {
		if i := slices.IndexFunc(m.Protocols, func(p Protocol) bool { return supporters[p.Name] == len(s.Members) }); i >= 0 {
			name := m.Protocols[i].Name
			if votes[name]++; votes[name] > most {
				winner, most = name, votes[name]
			}
		}
	}
	return winner
}
