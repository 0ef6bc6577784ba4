package replica

import (
	"context"
	"math"
	"slices"
	"time"
)

// syncPatience is how long a follower that has caught up waits for its disk before
// it looks for new records all the same.
const syncPatience = 2 * time.Millisecond

// beginSync has all that a partition holds synced, while the fetching goes on.
func (s *followerSession) beginSync(f *followed) {
	if !s.set.syncAcks {
		return
	}
	log := f.partition.role.Load().log
	if endOffset := log.Offsets().End; log.BeginSync(math.MaxInt64) < endOffset {
		if f.syncOffset == 0 {
			s.syncing = append(s.syncing, f)
		}
		f.syncOffset = endOffset
	}
}

// noteSyncs has the next request tell the leader how far the syncs have got.
func (s *followerSession) noteSyncs() {
	s.syncing = slices.DeleteFunc(s.syncing, func(f *followed) (done bool) {
		s.move(f)
		log := f.partition.role.Load().log
		if done = f.dropped || log.DurableOffset() >= min(f.syncOffset, log.Offsets().End); done {
			f.syncOffset = 0
		}
		return done
	})
}

// awaitSync waits, if the leader had nothing more to copy, until there is a sync to tell it of.
func (s *followerSession) awaitSync(ctx context.Context) {
	if s.copied || len(s.syncing) == 0 {
		return
	}
	var synced <-chan struct{}
	for _, f := range slices.Backward(s.syncing) {
		// The channel is taken first, so that no sync can end unseen.
		log := f.partition.role.Load().log
		if synced = log.NextSync(); f.inSession && log.DurableOffset() > f.sent.syncedOffset {
			return
		}
	}
	timer := time.NewTimer(syncPatience)
	defer timer.Stop()
	select {
	case <-synced:
	case <-timer.C:
	case <-ctx.Done():
	}
}
