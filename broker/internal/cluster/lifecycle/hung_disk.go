package lifecycle

import (
	"context"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/internal/setting"
)

// WatchDisk notes that work on a log has begun in the background. It may take any time, but
// the disks are probed until done is called.
func (b *Broker) WatchDisk() (done func()) { return b.options.Disks.WatchDisk() }

// yieldWhileHung takes the broker out of every ISR that has another member, for as long
// as a log directory hangs. That goes for the partitions on its other disks too, which share
// their fetchers and connections with those that hang.
//
// It asks again after each change of metadata, which may have given it a new partition
// or added a follower to an ISR in which it was alone.
func (b *Broker) yieldWhileHung(ctx context.Context) {
	var backoff watch.Backoff
	for yielded := false; ctx.Err() == nil; {
		trouble, troubleChanged := b.options.Disks.Watch()
		var imageChanged <-chan struct{}
		if !trouble.LogsHang() {
			yielded = false
		} else if _, imageChanged = b.options.Loader.Watch(); b.hasSuccessors() {
			if !yielded {
				// A leader would take this broker back for a fetch that it has been holding.
				watch.Sleep(ctx, min(setting.ReplicaFetchWaitMaxMs.Get(b.options.Settings), time.Second))
			}
			if err := b.ask(ctx, active.Yield, b.BrokerEpoch()); err != nil {
				watch.Sleep(ctx, backoff.Next())
				continue
			}
			if !yielded && b.options.OnYield != nil {
				b.options.OnYield()
			}
			yielded = true
		}
		select {
		case <-troubleChanged:
		case <-imageChanged:
		case <-ctx.Done():
		}
	}
}
