package faults

import (
	"fmt"
	"slices"
	"syscall"
	"time"
)

// crash kills a broker, half of the time as it is about to sync a file.
func (n *nemesis) crash(victim *node) {
	if n.luck.IntN(2) == 0 {
		caught, killed := make(chan struct{}), make(chan struct{})
		defer close(killed)
		n.wait(10 * time.Millisecond)
		victim.disk.trap.Store(new(func() { close(caught); <-killed }))
		defer victim.disk.trap.Store(nil)
		select {
		case <-caught:
		case <-time.After(time.Second):
		}
	}
	victim.kill()
}

func (n *nemesis) kill() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.mayCrash(false, victim) {
		return "", nil
	}
	n.crash(victim)
	return victim.String(), victim.start
}

// killSeveral takes a majority, and often all.
func (n *nemesis) killSeveral() (string, func()) {
	size := len(n.cluster)
	victims := shuffled(n.luck, n.cluster)[:size-n.luck.IntN(size-size/2)]
	if !n.mayCrash(false, victims...) {
		return "", nil
	}
	for _, victim := range victims {
		victim.kill()
	}
	return fmt.Sprint(victims), victims.start
}

// killInTurn brings elections back to back, and kills brokers that are still recovering.
func (n *nemesis) killInTurn() (string, func()) {
	victims := n.cluster.without(n.busy...)
	if len(victims) == 0 || !n.mayCrash(false, victims...) {
		return "", nil
	}
	for range 6 {
		victim := victims[n.luck.IntN(len(victims))]
		n.crash(victim)
		n.note("killed %v", victim)
		n.wait(300 * time.Millisecond)
		victim.start()
		n.wait(700 * time.Millisecond)
	}
	return fmt.Sprint(victims), func() {}
}

func (n *nemesis) stop() (string, func()) {
	victim := n.victim()
	// One that is still starting may not yet be listening for signals.
	if victim == nil || !victim.serving() {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	await := victim.terminate()
	return victim.String(), func() {
		await()
		victim.start()
	}
}

func (n *nemesis) pause() (string, func()) {
	victim := n.victim()
	if victim == nil {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	victim.signal(syscall.SIGSTOP)
	return victim.String(), func() { victim.signal(syscall.SIGCONT) }
}

// cut is a power cut. Half of the time the broker is back before it is missed.
func (n *nemesis) cut() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.mayCrash(true, victim) {
		return "", nil
	}
	return n.cutPower(victim)
}

// cutLastInSync first keeps every follower from the broker, until it is alone in the ISRs that it leads.
func (n *nemesis) cutLastInSync() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.mayCrash(true, victim) {
		return "", nil
	}
	for _, follower := range shuffled(n.luck, n.cluster.without(victim)) {
		defer n.drop(connections(cluster{follower}, cluster{victim}, clientPort)...)()
		n.wait(8 * time.Second / time.Duration(len(n.cluster)))
	}
	time.Sleep(3 * time.Second)
	return n.cutPower(victim)
}

// cutAndKillRest leaves no replica that the controller can trust, and one that it must not.
func (n *nemesis) cutAndKillRest() (string, func()) {
	victim := n.victim()
	if len(n.busy) > 0 || !n.mayCrash(true, victim) {
		return "", nil
	}
	n.busy = slices.Clone(n.cluster)
	for _, each := range shuffled(n.luck, n.cluster) {
		each.kill()
	}
	victim.disk.cutPower()
	return victim.String(), shuffled(n.luck, n.cluster).start
}

func (n *nemesis) cutPower(victim *node) (string, func()) {
	n.crash(victim)
	before := victim.disk.usedBytes()
	if n.luck.IntN(3) == 0 {
		victim.disk.writeBack(n.luck)
	}
	victim.disk.cutPower()
	return n.restartSoon(victim, fmt.Sprintf("%v, from %d bytes to %d", victim, before, victim.disk.usedBytes()))
}

// wipe takes one disk at a time, since it also takes a controller's vote.
func (n *nemesis) wipe() (string, func()) {
	victim := n.victim()
	if victim == nil || n.wiped || !n.mayCrash(true, victim) {
		return "", nil
	}
	n.wiped = true
	victim.kill()
	victim.disk.wipe()
	return n.restartSoon(victim, victim.String())
}

func (n *nemesis) restartSoon(victim *node, what string) (string, func()) {
	if n.luck.IntN(2) == 0 {
		return what, victim.start
	}
	victim.start()
	return what + ", started at once", func() {}
}

func (n *nemesis) fill() (string, func()) {
	victim := n.victim()
	// One that is still starting would rightly give up.
	if victim == nil || !victim.serving() {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	return victim.String(), victim.disk.fill()
}
