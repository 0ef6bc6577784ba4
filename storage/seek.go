package storage

import (
	"cmp"
	"context"
	"errors"

	"github.com/klamm/klamm/protocol"
)

// indexedPosition returns the position of the last indexed batch for which
// before holds, or 0.
func (s *segment) indexedPosition(before func(lastOffset, position int64) bool) (int64, error) {
	var last [8]byte
	_, err := s.indexes[offsetIndex].search(last[:], func(entry []byte) bool {
		return before(s.BaseOffset+int64(int32At(entry, 0)), int64(int32At(entry, 4)))
	})
	return int64(int32At(last[:], 4)), err
}

// walk moves on from a boundary over the batches that pass accepts, reading only
// their headers. It returns the boundary at which it stopped.
func (s *segment) walk(from boundary, pass func(header protocol.Batch, position int64) bool) (boundary, error) {
	page := pages.Get().(*[pageBytes + 512]byte)
	defer pages.Put(page)
	headers := newScanner(s.data, s.data.path, s.BaseOffset, s.Size, page[:])
	for headers.position = from.position; headers.more(); {
		header, err := headers.header()
		if err != nil {
			return boundary{}, err
		}
		if !pass(header, headers.position) {
			return boundary{max(from.offset, header.BaseOffset()), headers.position}, nil
		}
		headers.skip(header)
	}
	return boundary{s.EndOffset, s.Size}, nil
}

// seek finds the first batch that ends at or after offset. The boundary bears
// that batch's base offset.
func (s *segment) seek(offset int64) (boundary, error) {
	position, err := s.indexedPosition(func(lastOffset, _ int64) bool { return lastOffset <= offset })
	if err != nil {
		return boundary{}, err
	}
	return s.walk(boundary{position: position}, func(header protocol.Batch, _ int64) bool { return header.LastOffset() < offset })
}

// fill finds the end of the batches from from on that fit in maxBytes.
func (s *segment) fill(from boundary, maxBytes int64, minOneBatch bool) (boundary, error) {
	limit := from.position + maxBytes
	indexed, err := s.indexedPosition(func(_, position int64) bool { return position <= limit })
	if err != nil {
		return boundary{}, err
	}
	return s.walk(boundary{from.offset, max(indexed, from.position)}, func(header protocol.Batch, position int64) bool {
		return position+int64(header.Size()) <= limit || minOneBatch && position == from.position
	})
}

// verify checks the indexes of s, a reader's copy, before their first use. If
// one is damaged it has them rebuilt, which changes the layout.
func (l *Log) verify(s *segment) error {
	if s.verified {
		return nil
	}
	for kind := range s.indexes {
		intact, err := s.indexes[kind].intact()
		if err != nil {
			return err
		}
		if !intact {
			return errors.Join(errRetired, l.rebuildIndex(s.indexes[kind].file))
		}
	}
	s.verified = true
	l.mu.Lock()
	defer l.mu.Unlock()
	if original := l.segments[l.segmentAt(s.BaseOffset)]; original.data == s.data {
		original.verified = true
	}
	return nil
}

// lookUp runs search, which reads copies of segments with no lock held, until it
// has seen one layout from start to end.
func (l *Log) lookUp(ctx context.Context, search func() error) error {
	for {
		layout := l.currentLayout()
		if err := cmp.Or(l.usable(), l.canceled(ctx)); err != nil {
			return err
		}
		if err := search(); layout == l.currentLayout() {
			return l.ioError(err)
		}
	}
}

func (l *Log) currentLayout() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.layout
}
