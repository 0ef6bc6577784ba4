// Package budget bounds what clients can make a process hold: the memory of
// their requests and replies, and their connections.
//
// The memory is divided into pools, so that large requests cannot take the room
// of small ones, nor clients that of other nodes. A connection has an [Account],
// and a [Share] for each thing that it holds. Taking a share waits while its pool
// is full. Meanwhile the connections that hold up that pool without making
// progress are closed, the longest stalled first.
//
// Waiting cannot deadlock. An account waits only in the highest pool in which it
// holds anything, or in a higher one, and in each pool one account at a time may
// overdraw.
//
// While there is room, a share costs a few atomic operations on its account's stripe, and no lock.
package budget

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/internal/stripe"
)

// class names a pool. Those that can be waited for come in their order.
type class int

const (
	small class = iota
	medium
	large
	// nodes has all the shares of connections from other nodes.
	nodes
	// parked has what requests keep while they wait for something other than memory.
	parked
	classes
)

const (
	// freeBytes is a share small enough to be part of its connection's fixed cost.
	freeBytes = 4 << 10
	// maxSmallBytes covers heartbeats and commits.
	maxSmallBytes = 128 << 10
	// MaxMediumBytes covers every request of a producer with default settings.
	MaxMediumBytes = 2 << 20
)

// eighths is each pool's part of the budget.
var eighths = [classes]int64{small: 1, medium: 2, large: 3, nodes: 1, parked: 1}

// Limits size a [Budget].
type Limits struct {
	// RequestBytes is for all the pools together.
	RequestBytes int64
	// ConnectionBytes is for the fixed cost of connections.
	ConnectionBytes int64
	// Sockets is the number of descriptors that connections may take.
	Sockets int
}

// Budget is shared by the nodes and the HTTP ports of a process. Its methods may
// be called from any goroutine.
type Budget struct {
	limits Limits
	epoch  time.Time
	pools  [classes]pool
	// sweeping says that a sweep is scheduled.
	sweeping atomic.Bool

	// mutex guards what follows, and the pools' queues.
	mutex    sync.Mutex
	accounts map[*Account]struct{}
	// opened counts the accounts so far.
	opened  uint64
	sweeper *time.Timer
	seats   seats
}

type pool struct {
	limit int64
	// used is what the shares hold, and the credit on top.
	used atomic.Int64
	// contended says that there are waiters or an overdrawer, so that a change needs the lock.
	contended atomic.Bool

	waiters    []*waiter
	overdrawer *Account
	// turn counts the admissions that next has chosen.
	turn int
	// admittedAt is when a waiter was last admitted.
	admittedAt time.Duration

	// recalling has a recall wait for another that has emptied a stripe, and not yet lowered used.
	recalling sync.Mutex
	credit    stripe.Counter
	_         [stripe.LineBytes]byte
}

// New returns a budget of which nothing is used.
func New(limits Limits) *Budget {
	b := &Budget{limits: limits, epoch: time.Now(), accounts: make(map[*Account]struct{})}
	for c := range b.pools {
		b.pools[c].limit = limits.RequestBytes / 8 * eighths[c]
	}
	return b
}

// Used returns the bytes that requests and replies hold now.
func (b *Budget) Used() (bytes int64) {
	for c := range b.pools {
		bytes += b.pools[c].recall()
	}
	return bytes
}

// Short reports whether half of the room for large requests and replies is
// taken. Whoever can choose the size of a reply should then keep it small.
func (b *Budget) Short() bool {
	p := &b.pools[large]
	return p.used.Load() > p.limit/2 && p.recall() > p.limit/2
}

// now is never zero.
func (b *Budget) now() time.Duration { return time.Since(b.epoch) + 1 }

// claim adds bytes unless the pool would then hold more than ceiling.
func (p *pool) claim(bytes, ceiling int64) bool {
	for {
		used := p.used.Load()
		if used+bytes > ceiling {
			return false
		}
		if p.used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
}
