package nemesis

import (
	"fmt"
	"time"
)

// crash kills a broker, half of the time as it is about to sync a file.
func (n *Nemesis) crash(victim Broker) {
	if n.Luck.IntN(2) == 0 {
		n.Wait(10 * time.Millisecond)
		select {
		case <-victim.Disk().StallSyncs():
		case <-time.After(n.plan.stretched(time.Second)):
		}
	}
	victim.Kill()()
}

func (n *Nemesis) kill() (string, func()) {
	victim := n.Victim()
	if victim == nil || !n.Take(victim) {
		return "", nil
	}
	n.crash(victim)
	return victim.String(), victim.Start
}

// majority is often all of the brokers.
func (n *Nemesis) majority() Cluster {
	size := len(n.Cluster)
	return Shuffled(n.Luck, n.Cluster)[:size-n.Luck.IntN(size-size/2)]
}

func (n *Nemesis) killSeveral() (string, func()) {
	victims := n.majority()
	if !n.Take(victims...) {
		return "", nil
	}
	for _, victim := range victims {
		victim.Kill()()
	}
	return fmt.Sprint(victims), victims.Start
}

// killInTurn brings elections back to back, and kills brokers that are still recovering.
func (n *Nemesis) killInTurn() (string, func()) {
	victims := n.Cluster.without(n.busy...)
	if len(victims) == 0 || !n.Take(victims...) {
		return "", nil
	}
	for range 6 {
		victim := victims[n.Luck.IntN(len(victims))]
		n.crash(victim)
		n.Note("killed %v", victim)
		n.Wait(300 * time.Millisecond)
		victim.Start()
		n.Wait(700 * time.Millisecond)
	}
	return fmt.Sprint(victims), func() {}
}

func (n *Nemesis) stop() (string, func()) {
	victim := n.Victim()
	// One that is still starting may not yet be listening for signals.
	if victim == nil || !victim.Serving() {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	await := victim.Terminate()
	return victim.String(), func() {
		await()
		victim.Start()
	}
}

func (n *Nemesis) pause() (string, func()) {
	victim := n.Victim()
	if victim == nil {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	return victim.String(), victim.Pause()
}

// wipe takes one disk at a time, since it also takes a controller's vote.
func (n *Nemesis) wipe() (string, func()) {
	victim := n.Victim()
	if victim == nil || n.wiped || n.shrunk || !n.Take(victim) {
		return "", nil
	}
	n.wiped = true
	victim.Kill()()
	victim.Disk().Wipe()
	return n.restartSoon(victim, victim.String())
}

func (n *Nemesis) restartSoon(victim Broker, what string) (string, func()) {
	if n.Luck.IntN(2) == 0 {
		return what, victim.Start
	}
	victim.Start()
	return what + ", started at once", func() {}
}

func (n *Nemesis) fill() (string, func()) {
	victim := n.Victim()
	// One that is still starting would rightly give up.
	if victim == nil || !victim.Serving() {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	return victim.String(), victim.Disk().Fill()
}
