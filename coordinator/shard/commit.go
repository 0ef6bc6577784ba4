package shard

import "context"

// Commit stands for everything that a shard had written at some moment. The
// zero value stands for nothing, and is done.
type Commit struct {
	shard *Shard
	write Appended
}

// Written returns the commit of all that the shard has written so far.
func (s *Shard) Written() Commit { return Commit{s, s.lastWrite} }

// Done reports whether Wait would return nil at once.
func (c Commit) Done() bool {
	return c.shard == nil || c.shard.committed.Load() >= c.write.EndOffset
}

// Wait returns nil once the writes have committed. A timeout fails only this
// wait: the writes stay, and may yet commit.
func (c Commit) Wait(ctx context.Context) error {
	if c.Done() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.shard.options.CommitTimeout())
	defer cancel()
	defer context.AfterFunc(c.shard.life, cancel)()
	return c.await(ctx)
}

func (c Commit) await(ctx context.Context) error {
	switch err := c.shard.log.AwaitCommit(ctx, c.write); {
	case err == nil:
		c.shard.noteCommitted(c.write.EndOffset)
		return nil
	case c.shard.life.Err() != nil:
		return c.shard.errDropped()
	default:
		return forClient(err)
	}
}

func (s *Shard) noteCommitted(offset int64) {
	for known := s.committed.Load(); known < offset && !s.committed.CompareAndSwap(known, offset); {
		known = s.committed.Load()
	}
}

// run runs f under the lock, unless the shard has been dropped.
func (s *Shard) run(f func()) {
	s.mu.Lock()
	defer s.unlock()
	if s.life.Err() == nil {
		f()
	}
}

// Reply is an answer that may be left to a later operation or a timer, as
// JoinGroup's is.
type Reply[T any] struct {
	shard    *Shard
	resolved chan struct{}
	value    T
	commit   Commit
}

// NewReply returns a reply that is yet to be resolved.
func NewReply[T any](s *Shard) *Reply[T] {
	return &Reply[T]{shard: s, resolved: make(chan struct{})}
}

// Resolved returns a reply that is known already.
func Resolved[T any](s *Shard, value T) *Reply[T] {
	reply := NewReply[T](s)
	reply.Resolve(value)
	return reply
}

// Resolve gives the reply its value. It is called once, under the lock.
func (r *Reply[T]) Resolve(value T) {
	r.value, r.commit = value, r.shard.Written()
	close(r.resolved)
}

// Wait returns the value once it is resolved and all that was written until
// then has committed.
func (r *Reply[T]) Wait(ctx context.Context) (value T, err error) {
	select {
	case <-r.resolved:
	case <-r.shard.life.Done():
		return value, r.shard.errDropped()
	case <-ctx.Done():
		return value, forClient(ctx.Err())
	}
	if err := r.commit.Wait(ctx); err != nil {
		return value, err
	}
	return r.value, nil
}
