package shard

import (
	"context"
	"time"
)

// workerLinger is how long a goroutine that has done its work waits for more.
// Every transaction spawns work, and a new goroutine must first grow its stack.
const workerLinger = time.Second

// Spawn runs work on another goroutine, without the lock. Its context ends when
// the shard is dropped, and [Set.Close] waits for it.
func (s *Shard) Spawn(work func(context.Context)) {
	select {
	case s.idleWorkers <- work:
	default:
		s.goroutines.Go(func() { s.work(work) })
	}
}

func (s *Shard) work(work func(context.Context)) {
	linger := time.NewTimer(workerLinger)
	defer linger.Stop()
	for {
		work(s.life)
		linger.Reset(workerLinger)
		select {
		case work = <-s.idleWorkers:
		case <-linger.C:
			return
		case <-s.life.Done():
			return
		}
	}
}

// AfterCommit spawns effect once all that is written so far has committed,
// however long that takes. If the shard is dropped first, effect is left to the
// next leader's Loaded.
func (s *Shard) AfterCommit(effect func(context.Context)) {
	commit := s.Written()
	s.Spawn(func(ctx context.Context) {
		if !commit.Done() && commit.await(ctx) != nil {
			s.reload()
		} else if ctx.Err() == nil {
			effect(ctx)
		}
	})
}
