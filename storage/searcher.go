package storage

import (
	"cmp"
	"context"
	"errors"

	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/segment"
)

// searcher looks things up in a log's indexes. It works on copies of segments with no
// lock held, so its answers count only if the list's version has not changed meanwhile.
type searcher struct {
	log *logCore
	// rebuildIndex replaces an index that failed its checksum, which changes the version.
	rebuildIndex func(file *diskio.Handle) error
}

// consistently runs search until it has seen one version from start to end.
func (r *searcher) consistently(ctx context.Context, search func() error) error {
	l := r.log
	for {
		version := l.segmentsVersion()
		if err := cmp.Or(l.usable(), l.canceled(ctx)); err != nil {
			return err
		}
		if err := search(); version == l.segmentsVersion() {
			return l.readError(ctx, err)
		}
	}
}

// verify checks the indexes of s, a reader's copy, before their first use.
func (r *searcher) verify(ctx context.Context, s *segment.Segment) error {
	if s.Verified {
		return nil
	}
	damaged, err := s.DamagedIndex(ctx)
	if err != nil {
		return err
	}
	if damaged != nil {
		return errors.Join(diskio.ErrRetired, r.rebuildIndex(damaged))
	}
	s.Verified = true
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if original := r.log.segments.From(s.BaseOffset)[0]; original.Data == s.Data {
		original.Verified = true
	}
	return nil
}

// eachAbort visits, in the order of their markers, the aborted transactions that touch
// the offsets from from up to to. An abort is indexed where its marker is, which may
// be any number of segments after its records.
func (r *searcher) eachAbort(ctx context.Context, from, to int64, visit func(segment.Abort)) error {
	for next := from; ; {
		r.log.mu.Lock()
		s, ok := r.log.segments.NextWithAborts(next)
		r.log.mu.Unlock()
		if !ok {
			return nil
		}
		if err := r.verify(ctx, &s); err != nil {
			return err
		}
		if complete, err := s.EachAbort(ctx, from, to, visit); complete || err != nil {
			return err
		}
		next = s.EndOffset
	}
}

func (r *searcher) findTimestamp(ctx context.Context, timestamp, fromOffset int64) (Found, bool, error) {
	for {
		r.log.mu.Lock()
		s, ok := r.log.segments.NextReaching(timestamp, fromOffset)
		r.log.mu.Unlock()
		if !ok {
			return Found{}, false, nil
		}
		if err := r.verify(ctx, &s); err != nil {
			return Found{}, false, err
		}
		if found, ok, err := s.FindTimestamp(ctx, timestamp, fromOffset); ok || err != nil {
			return Found(found), ok, err
		}
		// The segment's late records have been deleted or compacted away.
		fromOffset = s.EndOffset
	}
}
