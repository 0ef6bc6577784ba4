package budget

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// ProgressBytes is what a transfer must move to count as progress, so that a trickle does not.
	ProgressBytes = 64 << 10
	sweepInterval = 100 * time.Millisecond
)

// graces is how long a connection may stall while it holds up a pool.
var graces = [parked]time.Duration{small: time.Second, medium: time.Second, large: 2 * time.Second, nodes: 5 * time.Second}

// Stall records since when a transfer or a wait has made no progress. One
// goroutine at a time may use it. The zero value records nothing.
type Stall struct {
	budget *Budget
	// since is zero unless one is under way.
	since atomic.Int64
	moved int
}

// Begin starts the clock, unless it is running.
func (s *Stall) Begin() {
	if s.budget != nil && s.since.Load() == 0 {
		s.since.Store(int64(s.budget.now()))
		s.moved = 0
	}
}

// Moved counts bytes that have been transferred.
func (s *Stall) Moved(bytes int) {
	if s.moved += bytes; s.moved >= ProgressBytes && s.since.Load() != 0 {
		s.since.Store(int64(s.budget.now()))
		s.moved = 0
	}
}

// End stops the clock.
func (s *Stall) End() {
	if s.since.Load() != 0 {
		s.since.Store(0)
	}
}

// stalledFor returns the longest of the account's stalls.
func (a *Account) stalledFor(now time.Duration) (longest time.Duration) {
	for _, s := range [...]*Stall{&a.Reading, &a.Writing, &a.Waiting, &a.Queued} {
		if since := time.Duration(s.since.Load()); since != 0 {
			longest = max(longest, now-since)
		}
	}
	return longest
}

func (b *Budget) sweepSoon() {
	if b.sweeping.CompareAndSwap(false, true) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.sweeper = time.AfterFunc(sweepInterval, b.sweep)
	}
}

// sweep closes the connections that hold up a pool, and runs again while any pool is short.
func (b *Budget) sweep() {
	b.mutex.Lock()
	b.sweeping.Store(false)
	var victims []holder
	var short bool
	for c := range parked {
		if p := &b.pools[c]; p.recall() > p.limit || len(p.waiters) > 0 {
			victims, short = append(victims, b.chooseVictims(c)...), true
		}
	}
	b.mutex.Unlock()
	for _, v := range victims {
		v.account.evict(fmt.Errorf("memory is short, and the client has held %d bytes for %s without progress", v.bytes, v.stalled.Round(sweepInterval)))
	}
	if short {
		b.sweepSoon()
	}
}

// holder is an account's standing in one pool.
type holder struct {
	account *Account
	bytes   int64
	stalled time.Duration
}

// chooseVictims returns the longest stalled holders, as many as the pool needs back.
func (b *Budget) chooseVictims(c class) []holder {
	p, now := &b.pools[c], b.now()
	// To wait in a higher pool whose queue does not move is to stall this one.
	waited := make(map[*Account]time.Duration)
	for higher := c + 1; higher < parked; higher++ {
		for _, w := range b.pools[higher].waiters {
			waited[w.account] = now - max(w.since, b.pools[higher].admittedAt)
		}
	}
	var holders []holder
	var largest int64
	excess := p.used.Load() - p.limit
	for a := range b.accounts {
		if bytes := a.held[c].Load(); a.evicted {
			excess -= bytes
		} else if bytes > 0 {
			holders, largest = append(holders, holder{a, bytes, max(a.stalledFor(now), waited[a])}), max(largest, bytes)
		}
	}

	grace := graces[c]
	if excess-largest > p.limit {
		// Replies that were made already are piling up faster than they are read.
		grace /= 4
	}
	if len(p.waiters) == 0 {
		excess -= largest // one request over the limit harms nobody
	}
	for _, w := range p.waiters {
		excess += w.bytes
	}
	slices.SortFunc(holders, func(x, y holder) int { return cmp.Compare(y.stalled, x.stalled) })
	count := 0
	for ; count < len(holders) && excess > 0 && holders[count].stalled >= grace; count++ {
		holders[count].account.evicted = true
		excess -= holders[count].bytes
	}
	return holders[:count]
}
