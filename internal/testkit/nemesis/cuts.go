package nemesis

import (
	"fmt"
	"strings"
	"time"
)

// cut is a power cut. Half of the time the broker is back before it is missed.
func (n *Nemesis) cut() (string, func()) {
	victim := n.Victim()
	if victim == nil || !n.Take(victim) {
		return "", nil
	}
	return n.restartSoon(victim, n.cutPower(Cluster{victim}, n.someOf(victim)))
}

// cutLastInSync first keeps every follower from the broker, until it is alone in the ISRs that it leads.
func (n *Nemesis) cutLastInSync() (string, func()) {
	victim := n.Victim()
	if victim == nil || !n.Take(victim) {
		return "", nil
	}
	for _, follower := range Shuffled(n.Luck, n.Cluster.without(victim)) {
		defer n.drop(connections(Cluster{follower}, Cluster{victim}, ClientPort)...)()
		n.Wait(8 * time.Second / time.Duration(len(n.Cluster)))
	}
	n.Sleep(3 * time.Second)
	return n.restartSoon(victim, n.cutPower(Cluster{victim}, n.someOf(victim)))
}

// cutAndKillRest leaves the controller only replicas that crashed, of which one has lost its unsynced end.
func (n *Nemesis) cutAndKillRest() (string, func()) {
	victim := n.Victim()
	if !n.Take(n.Cluster...) {
		return "", nil
	}
	for _, each := range Shuffled(n.Luck, n.Cluster) {
		each.Kill()()
	}
	return n.cutPower(Cluster{victim}, nil), Shuffled(n.Luck, n.Cluster).Start
}

func (n *Nemesis) cutSeveral() (string, func()) { return n.cutTogether(n.majority()) }
func (n *Nemesis) cutAll() (string, func())     { return n.cutTogether(Shuffled(n.Luck, n.Cluster)) }

func (n *Nemesis) cutTogether(victims Cluster) (string, func()) {
	if !n.Take(victims...) {
		return "", nil
	}
	return n.cutPower(victims, n.someOf(victims...)), victims.Start
}

// cutAllAndWipe takes the one disk that went on syncing, so a write is kept only
// if it had waited for the others.
func (n *Nemesis) cutAllAndWipe() (string, func()) {
	victim := n.Victim()
	if n.wiped || n.shrunk || !n.Take(n.Cluster...) {
		return "", nil
	}
	n.wiped = true
	others := n.Cluster.without(victim)
	for _, other := range others {
		other.Disk().StallSyncs()
	}
	n.Sleep(time.Second) // for every writer to meet the stall
	what := n.cutPower(n.Cluster, others)
	victim.Disk().Wipe()
	return fmt.Sprintf("%s; %v wiped", what, victim), Shuffled(n.Luck, n.Cluster).Start
}

// someOf leaves out one broker in three.
func (n *Nemesis) someOf(brokers ...Broker) (some Cluster) {
	for _, broker := range brokers {
		if n.Luck.IntN(3) > 0 {
			some = append(some, broker)
		}
	}
	return some
}

// cutPower cuts the victims at the same moment. A sync is short, and a
// cut would hardly ever fall between a write and its sync. So the stalled brokers'
// syncs hang for a while first, and whatever does not wait for them is lost.
func (n *Nemesis) cutPower(victims, stalled Cluster) (what string) {
	for _, broker := range stalled {
		broker.Disk().StallSyncs()
	}
	if len(stalled) > 0 {
		n.Wait(800 * time.Millisecond)
	}
	victims.Kill()
	var losses []string
	for _, victim := range victims {
		before, luck := victim.Disk().UsedBytes(), n.Luck
		if n.Luck.IntN(2) == 0 {
			luck = nil
		}
		victim.Disk().CutPower(luck)
		losses = append(losses, fmt.Sprintf("%v from %d bytes to %d", victim, before, victim.Disk().UsedBytes()))
	}
	return fmt.Sprintf("%s, after stalling %v", strings.Join(losses, ", "), stalled)
}
