package segment

import (
	"context"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// indexedPosition returns the position of the last indexed batch for which
// before holds, or 0.
func (s *Segment) indexedPosition(ctx context.Context, before func(lastOffset, position int64) bool) (int64, error) {
	var last [8]byte
	_, err := s.indexes[OffsetIndex].search(ctx, last[:], func(entry []byte) bool {
		return before(s.BaseOffset+int64(format.Int32At(entry, 0)), int64(format.Int32At(entry, 4)))
	})
	return int64(format.Int32At(last[:], 4)), err
}

// walk moves on from a boundary over the batches that pass accepts, reading only
// their headers. It returns the boundary at which it stopped.
func (s *Segment) walk(ctx context.Context, from Boundary, pass func(header protocol.Batch, position int64) bool) (Boundary, error) {
	page := pages.Get().(*[PageBytes + 512]byte)
	defer pages.Put(page)
	headers := NewScanner(ctx, s.Data, s.Data.Path, s.BaseOffset, s.Size, page[:])
	for headers.Position = from.Position; headers.more(); {
		header, err := headers.header()
		if err != nil {
			return Boundary{}, err
		}
		if !pass(header, headers.Position) {
			return Boundary{max(from.Offset, header.BaseOffset()), headers.Position}, nil
		}
		headers.skip(header)
	}
	return Boundary{s.EndOffset, s.Size}, nil
}

// Seek finds the first batch that ends at or after offset. The boundary bears
// that batch's base offset.
func (s *Segment) Seek(ctx context.Context, offset int64) (Boundary, error) {
	position, err := s.indexedPosition(ctx, func(lastOffset, _ int64) bool { return lastOffset <= offset })
	if err != nil {
		return Boundary{}, err
	}
	return s.walk(ctx, Boundary{Position: position}, func(header protocol.Batch, _ int64) bool { return header.LastOffset() < offset })
}

// Fill finds the end of the batches from from on that fit in maxBytes.
func (s *Segment) Fill(ctx context.Context, from Boundary, maxBytes int64, minOneBatch bool) (Boundary, error) {
	limit := from.Position + maxBytes
	indexed, err := s.indexedPosition(ctx, func(_, position int64) bool { return position <= limit })
	if err != nil {
		return Boundary{}, err
	}
	return s.walk(ctx, Boundary{from.Offset, max(indexed, from.Position)}, func(header protocol.Batch, position int64) bool {
		return position+int64(header.Size()) <= limit || minOneBatch && position == from.Position
	})
}

// CutPoint is Seek for a truncation. An index that has not been verified could have
// it cut in the wrong place, so it then reads the segment from its start.
func (s *Segment) CutPoint(offset int64) (Boundary, error) {
	if !s.Verified {
		s = new(*s)
		s.indexes[OffsetIndex] = index{width: IndexWidths[OffsetIndex]}
	}
	return s.Seek(context.Background(), offset)
}

// DamagedIndex checks the index files against their checksums, and returns the
// first that fails, or nil.
func (s *Segment) DamagedIndex(ctx context.Context) (*diskio.Handle, error) {
	for kind := range s.indexes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if intact, err := s.indexes[kind].intact(); err != nil || !intact {
			return s.indexes[kind].file, err
		}
	}
	return nil, nil
}
