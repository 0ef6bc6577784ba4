package shard

import "context"

// Pruner is a [Log] whose beginning can be deleted. A topic that is not
// compacted needs one to stay small.
type Pruner interface {
	// DeleteBefore deletes what lies below a committed offset, once all that
	// follows it is on disk. It may block.
	DeleteBefore(offset int64) error
}

// Supersede has restate write the whole state anew, and deletes everything
// before that once it has committed.
func (s *Shard) Supersede(restate func() error) error {
	pruner, ok := s.log.(Pruner)
	if !ok {
		return nil
	}
	superseded := s.lastWrite.EndOffset
	if err := restate(); err != nil {
		return err
	}
	commit := s.Written()
	s.Spawn(func(ctx context.Context) {
		if !commit.Done() && commit.await(ctx) != nil {
			return // the next leader prunes
		}
		if err := pruner.DeleteBefore(superseded); err != nil && !isDeposed(err) {
			s.Logger().Warn().Err(err).Stringer("partition", s.name()).Msg("cannot delete a coordinator's superseded records")
		}
	})
	return nil
}
