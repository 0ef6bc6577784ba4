package budget

import (
	"sync/atomic"

	"github.com/klamm/klamm/internal/stripe"
)

// Account is one connection's part of a budget.
type Account struct {
	// Reading and Writing are stalled while the client is slow to send a request
	// or to take a reply.
	Reading, Writing Stall
	// Waiting and Queued are stalled while a handler or a deferred reply waits with
	// shares that could not be parked.
	Waiting, Queued Stall

	budget *Budget
	// number says in which order the connections were opened.
	number uint64
	kind   Kind
	cost   int64
	evict  func(reason error)
	held   [classes]atomic.Int64
	node   atomic.Bool

	// evicted is guarded by the budget's lock.
	evicted bool
}

// Share returns a share of no bytes. It must not be copied once it is in use.
func (a *Account) Share() Share { return Share{account: a} }

// MarkNode says that the connection is another node's, whose later shares then
// come from the room that clients cannot take.
func (a *Account) MarkNode() { a.node.Store(true) }

func (a *Account) stripe() stripe.Index { return stripe.Of(a.number) }

// classFor returns the pool that a new share must wait in.
func (a *Account) classFor(bytes int64) class {
	switch {
	case a.node.Load():
		return nodes
	case bytes > MaxMediumBytes || a.held[large].Load() > 0:
		return large
	case bytes > maxSmallBytes || a.held[medium].Load() > 0:
		return medium
	}
	return small
}

// Share is the memory of one thing that a connection holds. One goroutine at a
// time may use it, and another may call Park meanwhile. A share of no account counts nothing.
type Share struct {
	account *Account
	// state is a holding.
	state atomic.Int64
}

// holding packs a size and its pool into one word.
type holding int64

const classBits = 3

func holdingOf(bytes int64, c class) holding { return holding(bytes<<classBits | int64(c)) }
func (h holding) bytes() int64               { return int64(h >> classBits) }
func (h holding) class() class               { return class(h & (1<<classBits - 1)) }

// Bytes returns what the share counts, which is nothing if it is very small.
func (s *Share) Bytes() int { return int(holding(s.state.Load()).bytes()) }

// Try changes the share's size if there is room for it now.
func (s *Share) Try(bytes int) bool { return s.try(int64(bytes), int64(bytes), 1) }

// TryPart is Try for the first bytes of something that will grow to whole. Parts
// get only half of a pool, so that the other half can serve things in full.
func (s *Share) TryPart(bytes, whole int) bool { return s.try(int64(bytes), int64(whole), 2) }

func (s *Share) try(bytes, whole, divisor int64) bool {
	if bytes <= freeBytes || s.account == nil {
		s.Release()
		return true
	}
	c := s.account.classFor(whole)
	p := &s.account.budget.pools[c]
	if p.contended.Load() || !p.pay(s.account.stripe(), bytes, p.limit/divisor) {
		return false
	}
	s.account.held[c].Add(bytes)
	s.replace(holdingOf(bytes, c))
	return true
}

// Set changes the share's size whether there is room or not, for memory that is held already.
func (s *Share) Set(bytes int) { s.set(bytes, small) }

// SetLasting is Set for a part of a long transfer. However small, it counts among the
// large shares: a slow client is not closed, and so must not hold up short requests.
func (s *Share) SetLasting(bytes int) { s.set(bytes, large) }

func (s *Share) set(bytes int, lowest class) {
	if bytes <= freeBytes || s.account == nil {
		s.Release()
		return
	}
	a := s.account
	c := max(a.classFor(int64(bytes)), lowest)
	a.held[c].Add(int64(bytes))
	p := &a.budget.pools[c]
	if !p.spendCredit(a.stripe(), int64(bytes)) {
		p.used.Add(int64(bytes))
	}
	s.replace(holdingOf(int64(bytes), c))
	if p.used.Load() > p.limit && p.recall() > p.limit {
		a.budget.sweepSoon()
	}
}

// Release gives the share's bytes back.
func (s *Share) Release() {
	if s.state.Load() != 0 {
		s.replace(0)
	}
}

// MoveTo hands the share's bytes to another, which must hold none.
func (s *Share) MoveTo(other *Share) {
	other.account = s.account
	if s.state.Load() != 0 {
		other.state.Store(s.state.Swap(0))
	}
}

// Park moves the share out of the way of other requests while its own waits. It
// reports false if too much is parked already.
func (s *Share) Park() bool {
	old := holding(s.state.Load())
	if old == 0 || old.class() == parked {
		return true
	}
	a := s.account
	p := &a.budget.pools[parked]
	if !p.pay(a.stripe(), old.bytes(), p.limit) {
		return false
	}
	a.held[parked].Add(old.bytes())
	moved := holdingOf(old.bytes(), parked)
	if !s.state.CompareAndSwap(int64(old), int64(moved)) {
		old = moved // the owner has changed the share meanwhile
	}
	a.giveBack(old)
	return true
}

// replace takes a holding that has been counted already.
func (s *Share) replace(next holding) {
	if old := holding(s.state.Swap(int64(next))); old != 0 {
		s.account.giveBack(old)
	}
}

func (a *Account) giveBack(h holding) {
	a.held[h.class()].Add(-h.bytes())
	p := &a.budget.pools[h.class()]
	if p.credit[a.stripe()].Add(h.bytes()); p.contended.Load() {
		a.budget.mutex.Lock()
		defer a.budget.mutex.Unlock()
		a.budget.admit(h.class())
	}
}
