package replica

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// lockWorkers is how many partitions are visited at a time. Each may have to
	// wait for a write that is under way.
	lockWorkers = 8
	// hungLockPatience is how long a partition's lock is waited for while a disk hangs.
	hungLockPatience = 100 * time.Millisecond
)

// currentRole holds a partition's role, and the stand-in that hides it while a change
// of role waits for a write that hangs.
type currentRole struct {
	// actual is replaced under the partition's lock, and standIn under the set's changing lock.
	actual, standIn atomic.Pointer[role]
}

// Load returns the role that requests go by.
func (c *currentRole) Load() *role {
	if standIn := c.standIn.Load(); standIn != nil {
		return standIn
	}
	return c.actual.Load()
}

// roleChange is work on a partition that takes its lock.
type roleChange struct {
	partition *Partition
	apply     func()
	// standIn is what the partition shows until apply has returned, if it cannot be waited for.
	standIn role
}

// changeRoles makes the changes, but does not wait for a partition whose lock is held
// by a hung write. That one serves nobody until the write returns, and then catches up.
// The caller holds changing, and announces each partition's role afterwards.
func (s *Set) changeRoles(changes ...roleChange) {
	var ready []roleChange
	for _, change := range changes {
		switch p := change.partition; {
		case p.role.standIn.Load() != nil:
			p.role.standIn.Store(new(change.standIn))
			p.backlog = append(p.backlog, change.apply)
		case p.role.Load().log == nil:
			change.apply() // with no log, nothing can hang
		default:
			ready = append(ready, change)
		}
	}

	// Whoever comes first, the change or the end of the wait, settles it.
	settled := make([]atomic.Bool, len(ready))
	s.visitUnlessHung(len(ready), func(i int) {
		if ready[i].apply(); settled[i].Swap(true) {
			s.catchUp(ready[i].partition)
		}
	})
	for i, change := range ready {
		if !settled[i].Swap(true) {
			change.partition.role.standIn.Store(new(change.standIn))
		}
	}
}

// catchUp makes the changes that came while a partition had a stand-in, and then removes that.
func (s *Set) catchUp(p *Partition) {
	s.changing.Lock()
	defer s.changing.Unlock()
	for len(p.backlog) > 0 {
		apply := p.backlog[0]
		p.backlog = p.backlog[1:]
		s.changing.Unlock()
		apply()
		s.changing.Lock()
	}
	if before := p.role.standIn.Swap(nil); s.running.Err() == nil {
		s.announce(p, before)
	}
	// Those who began to watch under the stand-in have not been told of its end.
	s.tasks.Go(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.watchers.notify()
	})
}

// visitUnlessHung calls visit with each number below count, in parallel. It returns
// when all calls have, or soon after a disk hangs, and then leaves the rest running.
func (s *Set) visitUnlessHung(count int, visit func(int)) {
	if count == 0 {
		return
	}
	var next, finished atomic.Int64
	done := make(chan struct{})
	work := func() {
		for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
			if visit(int(i)); finished.Add(1) == int64(count) {
				close(done)
			}
		}
	}
	for range min(lockWorkers, count) {
		s.tasks.Go(work)
	}
	if !s.options.Disks.AwaitHang(done) {
		return
	}
	// The workers may all be stuck, so each remaining partition may need one of its own.
	for range int64(count) - next.Load() {
		s.tasks.Go(work)
	}
	for before := int64(-1); before < finished.Load(); {
		if before = finished.Load(); !sleep(done, hungLockPatience) {
			return
		}
	}
}

// standInFor returns the stand-in for a role that is about to be replaced.
func standInFor(before *role) role {
	return role{state: before.state, settings: before.settings, log: before.log, err: cmp.Or[error](before.err, kerr.NotLeaderForPartition)}
}

// awaitDisks keeps a follower from fetching while a log directory hangs, since a leader would
// take it back into the ISR of any partition that is idle.
func (s *Set) awaitDisks(done <-chan struct{}) {
	for trouble, changed := s.options.Disks.Watch(); trouble.LogsHang(); trouble, changed = s.options.Disks.Watch() {
		select {
		case <-changed:
		case <-done:
			return
		}
	}
}
