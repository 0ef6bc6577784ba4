package replica

import (
	"slices"
	"time"

	"github.com/klamm/klamm/internal/setting"
)

// lagChecks is how often followers are checked in one replica.lag.time.max.ms,
// so one that stalls leaves the ISR within a quarter more than that.
const lagChecks = 4

// upkeep looks for lagging followers, the one thing that falls due with time alone.
func (s *Set) upkeep() {
	interval := max(setting.ReplicaLagTimeMaxMs.Get(s.options.Settings())/lagChecks, time.Millisecond)
	for sleep(s.running.Done(), interval) {
		s.tick()
	}
}

// replicated returns the hosted partitions that have other replicas.
func (s *Set) replicated() []*Partition {
	return slices.DeleteFunc(s.Partitions(), func(p *Partition) bool { return len(p.role.Load().state.Replicas) <= 1 })
}

// tick has each leader look again at who lags and who is alive.
func (s *Set) tick() {
	partitions := s.replicated()
	s.visitUnlessHung(len(partitions), func(i int) { partitions[i].tick() })
}

func (p *Partition) tick() {
	if p.ticking.Swap(true) {
		return // the one that waits will see all that this one would
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ticking.Store(false)
	if p.leader == nil {
		return
	}
	p.expelHeld()
	if p.act(p.role.Load().log, p.leader.Tick(time.Now())) {
		p.watchers.notify()
	} else {
		p.watchers.releaseWaiters()
	}
}

// sleep waits out a delay, and reports false if done is closed first.
func sleep(done <-chan struct{}, delay time.Duration) bool {
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-done:
		return false
	}
}

// backoff spaces out the attempts at something that keeps failing. It starts
// short, since the usual cause is metadata that is a moment away.
type backoff struct{ last time.Duration }

const firstBackoff = 2 * time.Millisecond

func (b *backoff) next(limit time.Duration) time.Duration {
	b.last = max(min(2*b.last, limit), firstBackoff)
	return b.last
}

func (b *backoff) reset() { b.last = 0 }
