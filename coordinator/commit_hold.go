package coordinator

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

const (
	// commitLease is how long a hold lasts if nobody releases it.
	commitLease = 5 * time.Second
	// holdPatience bounds the wait for markers, so that a partition which
	// cannot take one does not hold up every other transaction for a whole lease.
	holdPatience = 2 * time.Second
)

// commitHold is the latest hold on a broker's commits. There is one at a time.
type commitHold struct {
	mu    sync.Mutex
	id    protocol.UUID
	lease context.Context
	end   context.CancelFunc
}

// HoldCommits keeps this broker from deciding to commit any transaction, until
// [Coordinator.ReleaseCommits] or for a few seconds. It returns once the commits that were
// decided before have all their markers. While every coordinator holds, each
// transaction is therefore committed in all of its partitions or in none.
func (c *Coordinator) HoldCommits(ctx context.Context, id protocol.UUID) (err error) {
	h := &c.commitHold
	h.mu.Lock()
	if h.lease != nil && h.lease.Err() == nil {
		h.mu.Unlock()
		return protocol.Errorf(kerr.ConcurrentTransactions, "another backup is holding back commits")
	}
	lease, end := context.WithTimeout(context.Background(), commitLease)
	h.id, h.lease, h.end = id, lease, end
	h.mu.Unlock()
	defer func() {
		if err != nil {
			end()
		}
	}()

	deadline := time.Now().Add(holdPatience)
	var markers []<-chan struct{}
	for _, partition := range c.transactions.Partitions() {
		if _, err := c.transactions.TryBegin(partition, func(state *txn.State) error {
			if lease.Err() == nil { // or it would take the place of a later hold
				markers = append(markers, state.HoldCommits(lease.Done())...)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	for _, completed := range markers {
		if !awaitMarkers(ctx, completed, deadline) {
			return protocol.Errorf(kerr.RequestTimedOut, "a committed transaction still lacks a marker in some partition")
		}
	}
	return nil
}

// ReleaseCommits ends a hold. It returns the partitions of __transaction_state in
// which that has been in force without a break, with their leader epochs.
func (c *Coordinator) ReleaseCommits(id protocol.UUID) (leaderEpochs map[int32]int32) {
	h := &c.commitHold
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lease == nil || h.id != id {
		return nil
	}
	defer h.end()
	leaderEpochs = map[int32]int32{}
	for _, partition := range c.transactions.Partitions() {
		// A shard that is loading or gone has lost the hold.
		_, _ = c.transactions.TryBegin(partition, func(state *txn.State) error {
			if state.Holds(h.lease.Done()) {
				leaderEpochs[partition] = state.CoordinatorEpoch()
			}
			return nil
		})
	}
	return leaderEpochs
}
