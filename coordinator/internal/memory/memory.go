// Package memory keeps count of what the members of a broker's groups hold,
// whatever their protocol, so that one limit bounds it all. The counts are
// estimates that err on the high side. Committed offsets and transactional ids
// are counted in the same way, each in a pool of their own.
//
// An [Account] belongs to its group, under the shard's lock. A [Pool] is shared
// by all shards.
package memory

import (
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// What things weigh beside the bytes of their texts.
const (
	// Member is a member's own structures and timers.
	Member = 512
	// Name is a string in a list, and its place in a map.
	Name = 80
	// ListedPartition is a partition in a sorted list.
	ListedPartition = 24
	// HeldPartition is a partition in the maps of its owner and its group.
	HeldPartition = 128
)

// Names returns the weight of a list of names.
func Names(names []string) int {
	weight := Name * len(names)
	for _, name := range names {
		weight += len(name)
	}
	return weight
}

// Text returns the weight of a string that may be null.
func Text(text *string) int {
	if text == nil {
		return 0
	}
	return len(*text)
}

// Pool is the sum of a broker's accounts.
type Pool struct{ held atomic.Int64 }

// Account is what one group holds. Its zero value is empty, and in no pool.
type Account struct {
	held int
	pool *Pool
}

// Held returns the account's own sum.
func (a *Account) Held() int { return a.held }

// Add counts more bytes, or fewer. It never refuses: what is in the log must load.
func (a *Account) Add(bytes int) {
	a.held += bytes
	if a.pool != nil {
		a.pool.held.Add(int64(bytes))
	}
}

// MoveTo has the account count in a pool, or with nil in none.
func (a *Account) MoveTo(pool *Pool) {
	held := a.held
	a.Add(-held)
	a.pool = pool
	a.Add(held)
}

// Fits reports whether the pool can grow by so much within a limit. What adds nothing always fits.
func (a *Account) Fits(growth int, limit int64) bool {
	return growth <= 0 || a.pool == nil || a.pool.held.Load()+int64(growth) <= limit
}

// Check refuses growth beyond the limit. A request that adds nothing always
// passes, so that groups can rebalance on a broker that is full.
func (a *Account) Check(growth int, broker view.Broker) error {
	if growth <= 0 || a.pool == nil {
		return nil
	}
	if limit := setting.KlammMaxGroupMemberBytes.Get(broker.Settings()); !a.Fits(growth, limit) {
		return protocol.Errorf(kerr.GroupMaxSizeReached, "the members of this broker's groups may hold %d bytes in all; raise %s", limit, setting.KlammMaxGroupMemberBytes)
	}
	return nil
}
