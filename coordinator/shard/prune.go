package shard

import "context"

// Supersede has restate write the whole state anew, and deletes everything
// before that once it has committed. That keeps a topic that is not compacted small.
func (s *Shard) Supersede(restate func() error) error {
	superseded := s.lastWrite.EndOffset
	if err := restate(); err != nil {
		return err
	}
	commit := s.Written()
	s.Spawn(func(ctx context.Context) {
		if !commit.Done() && commit.await(ctx) != nil {
			return // the next leader prunes
		}
		if err := s.log.DeleteBefore(superseded); err != nil && !isDeposed(err) {
			s.Logger().Warn().Err(err).Stringer("partition", s.name()).Msg("cannot delete a coordinator's superseded records")
		}
	})
	return nil
}
