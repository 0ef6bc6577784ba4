package diskio

import (
	"container/list"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/klamm/klamm/internal/capacity"
	"github.com/klamm/klamm/internal/stripe"
	"github.com/klamm/klamm/internal/vfs"
)

// Cache bounds the number of open files. It closes by the clock algorithm,
// so that using a file that is already open takes no lock but the file's own.
type Cache struct {
	Limit int
	mu    sync.Mutex
	open  list.List // of *handle; the front is next to be considered for closing

	// Up to half of Limit may be ranges that hold a file open for a reader. Each stripe
	// has room for a few in lentByStripe, and those beyond that are counted in lent.
	lent         atomic.Int64
	lentByStripe stripe.Counter
}

// ProcessCache serves every store that sets no bound of its own, because the
// limit that matters is the process's. Sockets get most of it.
var ProcessCache = sync.OnceValue(func() *Cache {
	return &Cache{Limit: capacity.Files(vfs.OpenFileLimit()).Logs()}
})

// Loan is a reader's leave to hold a file open.
type Loan struct{ counter *atomic.Int64 }

// End gives the leave back.
func (l Loan) End() { l.counter.Add(-1) }

// loanLimits gives the stripes a quarter of the loans between them.
func (c *Cache) loanLimits() (perStripe, common int64) {
	all := int64(c.Limit / 2)
	perStripe = all / 4 / stripe.Count
	return perStripe, all - perStripe*stripe.Count
}

// Lend reports whether one more reader may hold the file open. If so, the reader must end the loan.
func (h *Handle) Lend() (Loan, bool) {
	perStripe, common := h.Cache.loanLimits()
	if loan, ok := lend(h.ownLoans(), perStripe); ok {
		return loan, true
	}
	return lend(&h.Cache.lent, common)
}

func lend(counter *atomic.Int64, limit int64) (Loan, bool) {
	if counter.Add(1) > limit {
		counter.Add(-1)
		return Loan{}, false
	}
	return Loan{counter}, true
}

// MayLend reports whether Lend would succeed now.
func (h *Handle) MayLend() bool {
	perStripe, common := h.Cache.loanLimits()
	return h.ownLoans().Load() < perStripe || h.Cache.lent.Load() < common
}

func (h *Handle) ownLoans() *atomic.Int64 {
	return &h.Cache.lentByStripe[stripe.Of(maphash.Comparable(handleSeed, h))].Int64
}

var handleSeed = maphash.MakeSeed()

// admit counts a newly opened file, and closes idle ones to make up for it.
func (c *Cache) admit(h *Handle) {
	var idle []*Handle
	c.mu.Lock()
	for turns := 2 * c.open.Len(); turns > 0 && c.open.Len() >= c.Limit; turns-- {
		front := c.open.Front()
		if candidate := front.Value.(*Handle); candidate.lockIfIdle() {
			idle = append(idle, candidate)
			c.open.Remove(front)
		} else {
			c.open.MoveToBack(front)
		}
	}
	h.place = c.open.PushBack(h)
	c.mu.Unlock()
	for _, locked := range idle {
		locked.close()
		locked.mu.Unlock()
	}
}
