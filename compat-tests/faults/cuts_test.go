package faults

import (
	"fmt"
	"strings"
	"time"
)

// cut is a power cut. Half of the time the broker is back before it is missed.
func (n *nemesis) cut() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.take(victim) {
		return "", nil
	}
	return n.restartSoon(victim, n.cutPower(cluster{victim}, n.someOf(victim)))
}

// cutLastInSync first keeps every follower from the broker, until it is alone in the ISRs that it leads.
func (n *nemesis) cutLastInSync() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.take(victim) {
		return "", nil
	}
	for _, follower := range shuffled(n.luck, n.cluster.without(victim)) {
		defer n.drop(connections(cluster{follower}, cluster{victim}, clientPort)...)()
		n.wait(8 * time.Second / time.Duration(len(n.cluster)))
	}
	time.Sleep(3 * time.Second)
	return n.restartSoon(victim, n.cutPower(cluster{victim}, n.someOf(victim)))
}

// cutAndKillRest leaves the controller only replicas that crashed, of which one has lost its unsynced end.
func (n *nemesis) cutAndKillRest() (string, func()) {
	victim := n.victim()
	if !n.take(n.cluster...) {
		return "", nil
	}
	for _, each := range shuffled(n.luck, n.cluster) {
		each.kill()
	}
	return n.cutPower(cluster{victim}, nil), shuffled(n.luck, n.cluster).start
}

func (n *nemesis) cutSeveral() (string, func()) { return n.cutTogether(n.majority()) }
func (n *nemesis) cutAll() (string, func())     { return n.cutTogether(shuffled(n.luck, n.cluster)) }

func (n *nemesis) cutTogether(victims cluster) (string, func()) {
	if !n.take(victims...) {
		return "", nil
	}
	return n.cutPower(victims, n.someOf(victims...)), victims.start
}

// cutAllAndWipe takes the one disk that went on syncing, so a write is kept only
// if it had waited for the others.
func (n *nemesis) cutAllAndWipe() (string, func()) {
	victim := n.victim()
	if n.wiped || !n.take(n.cluster...) {
		return "", nil
	}
	n.wiped = true
	what := n.cutPower(n.cluster, n.cluster.without(victim))
	victim.disk.wipe()
	return fmt.Sprintf("%s; %v wiped", what, victim), shuffled(n.luck, n.cluster).start
}

// someOf leaves out one broker in three.
func (n *nemesis) someOf(nodes ...*node) (some cluster) {
	for _, node := range nodes {
		if n.luck.IntN(3) > 0 {
			some = append(some, node)
		}
	}
	return some
}

// cutPower cuts the victims at the same moment. A sync on tmpfs takes no time, and a
// cut would hardly ever fall between a write and its sync. So the stalled brokers'
// syncs hang for a while first, and whatever does not wait for them is lost.
func (n *nemesis) cutPower(victims, stalled cluster) (what string) {
	for _, node := range stalled {
		node.disk.stall()
	}
	if len(stalled) > 0 {
		n.wait(800 * time.Millisecond)
	}
	victims.kill()
	var losses []string
	for _, victim := range victims {
		before, luck := victim.disk.usedBytes(), n.luck
		if n.luck.IntN(2) == 0 {
			luck = nil
		}
		victim.disk.cutPower(luck)
		losses = append(losses, fmt.Sprintf("%v from %d bytes to %d", victim, before, victim.disk.usedBytes()))
	}
	return fmt.Sprintf("%s, after stalling %v", strings.Join(losses, ", "), stalled)
}
