package budget

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// patience is longer than clients wait for a reply by default.
const patience = time.Minute

// ErrNoRoom ends a wait for memory that has lasted too long.
var ErrNoRoom = errors.New("other requests have held the memory of queued.max.request.bytes for a minute")

type waiter struct {
	account *Account
	bytes   int64
	since   time.Duration
	// admitted is closed once the bytes have been counted.
	admitted chan struct{}
}

// Take changes the share's size, and waits for room if need be. An account may
// have only one Take at a time.
func (s *Share) Take(ctx context.Context, bytes int) error {
	if s.Try(bytes) {
		return nil
	}
	a, b := s.account, s.account.budget
	c := a.classFor(int64(bytes))
	p := &b.pools[c]
	w := &waiter{account: a, bytes: int64(bytes), since: b.now(), admitted: make(chan struct{})}
	b.mutex.Lock()
	p.waiters = append(p.waiters, w)
	p.contended.Store(true)
	b.admit(c)
	b.mutex.Unlock()
	b.sweepSoon()

	timer := time.NewTimer(patience)
	defer timer.Stop()
	var err error
	select {
	case <-w.admitted:
	case <-ctx.Done():
		err = ctx.Err()
	case <-timer.C:
		err = ErrNoRoom
	}
	if err != nil && b.withdraw(c, w) {
		return err
	}
	s.replace(holdingOf(w.bytes, c))
	return nil
}

// withdraw reports false if the waiter has been admitted after all.
func (b *Budget) withdraw(c class, w *waiter) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	p := &b.pools[c]
	at := slices.Index(p.waiters, w)
	if at >= 0 {
		p.waiters = slices.Delete(p.waiters, at, at+1)
		b.admit(c)
	}
	return at >= 0
}

// admit serves the waiters that there is room for.
func (b *Budget) admit(c class) {
	p := &b.pools[c]
	p.recall()
	if o := p.overdrawer; o != nil && (o.held[c].Load() == 0 || p.used.Load() <= p.limit) {
		p.overdrawer = nil
	}
	for len(p.waiters) > 0 {
		var at int
		if p.overdrawer != nil {
			// It has to finish before anyone else can have room.
			at = slices.IndexFunc(p.waiters, func(w *waiter) bool { return w.account == p.overdrawer })
			if at < 0 {
				break
			}
			p.used.Add(p.waiters[at].bytes)
		} else if at = p.next(); p.claim(p.waiters[at].bytes, p.limit) {
			p.turn++
		} else if p.mayOverdraw(c) {
			p.used.Add(p.waiters[at].bytes)
			p.overdrawer = p.waiters[at].account
			p.turn++
		} else {
			break
		}
		w := p.waiters[at]
		p.waiters = slices.Delete(p.waiters, at, at+1)
		w.account.held[c].Add(w.bytes)
		p.admittedAt = b.now()
		close(w.admitted)
	}
	p.contended.Store(len(p.waiters) > 0 || p.overdrawer != nil)
}

// next returns the place of the waiter whose turn it is. Turns go to the longest
// wait, so that nobody waits for ever, and to the oldest and the newest connection,
// so that a client that came before a crowd, or after it, does not wait for all of it.
func (p *pool) next() int {
	byAge := func(x, y *waiter) int { return cmp.Compare(x.account.number, y.account.number) }
	switch p.turn % 3 {
	case 0:
		return slices.Index(p.waiters, slices.MinFunc(p.waiters, byAge))
	case 1:
		return slices.Index(p.waiters, slices.MaxFunc(p.waiters, byAge))
	}
	return 0
}

// mayOverdraw is false while the pool is over its limit with memory that will
// come back by itself. What waiters hold will not.
func (p *pool) mayOverdraw(c class) bool {
	excess := p.used.Load() - p.limit
	for i := 0; excess > 0 && i < len(p.waiters); i++ {
		excess -= p.waiters[i].account.held[c].Load()
	}
	return excess <= 0
}
