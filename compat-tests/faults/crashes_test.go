package faults

import (
	"fmt"
	"syscall"
	"time"
)

// crash kills a broker, half of the time as it is about to sync a file.
func (n *nemesis) crash(victim *node) {
	if n.luck.IntN(2) == 0 {
		n.wait(10 * time.Millisecond)
		select {
		case <-victim.disk.stall():
		case <-time.After(time.Second):
		}
	}
	victim.kill()
}

func (n *nemesis) kill() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.take(victim) {
		return "", nil
	}
	n.crash(victim)
	return victim.String(), victim.start
}

// majority is often all of the brokers.
func (n *nemesis) majority() cluster {
	size := len(n.cluster)
	return shuffled(n.luck, n.cluster)[:size-n.luck.IntN(size-size/2)]
}

func (n *nemesis) killSeveral() (string, func()) {
	victims := n.majority()
	if !n.take(victims...) {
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
	if len(victims) == 0 || !n.take(victims...) {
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

// wipe takes one disk at a time, since it also takes a controller's vote.
func (n *nemesis) wipe() (string, func()) {
	victim := n.victim()
	if victim == nil || n.wiped || !n.take(victim) {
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
