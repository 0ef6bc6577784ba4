package segment

import (
	"errors"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// Loss is a stretch of a segment that holds no sound batch.
type Loss struct {
	diskio.DamageError
	// Bytes is its length; 0 where the file is missing or cut short.
	Bytes int64
	// Any records that it held had offsets from FromOffset up to ToOffset.
	FromOffset, ToOffset int64
}

// Salvage walks all the sound batches, and steps over whatever lies between them.
func (s *Scanner) Salvage(found func(batch protocol.Batch, position int64) error, lost func(Loss)) error {
	var loss *Loss
	end := func(position, offset int64) {
		if loss != nil {
			loss.Bytes, loss.ToOffset = position-loss.Position, offset
			lost(*loss)
			loss = nil
		}
	}
	for s.more() {
		position, minOffset := s.Position, s.MinOffset
		batch, err := s.Next()
		if err == nil && s.misplaced(batch, minOffset) {
			s.Position, s.MinOffset = position, minOffset
			err = s.damage("a batch has base offset %d where %d is next", batch.BaseOffset(), minOffset)
		}
		damage, damaged := errors.AsType[*diskio.DamageError](err)
		switch {
		case damaged && loss == nil:
			if err := s.RefuseOldFormat(); err != nil {
				return err
			}
			loss = &Loss{DamageError: *damage, FromOffset: minOffset}
			s.Position += s.likelyLength()
		case damaged:
			s.Position++
		case err != nil:
			return err
		default:
			end(position, batch.BaseOffset())
			if err := found(batch, position); err != nil {
				return err
			}
		}
	}
	end(s.size, s.MaxOffset+1)
	return nil
}

// misplaced reports whether the batch just read has a wrong base offset, which no
// CRC covers: the next one follows on from where this one should have been.
func (s *Scanner) misplaced(batch protocol.Batch, expected int64) bool {
	var next [8]byte
	return batch.BaseOffset() != expected && s.more() && diskio.ReadFull(s.file, next[:], s.Position) == nil &&
		format.Int64At(next[:], 0) == expected+batch.LastOffset()-batch.BaseOffset()+1
}

// likelyLength returns how far to step from a damaged batch. Its own length is
// believed if a sound batch follows there, since a search from byte to byte could
// take a batch that some record carries as its value for one of the log's.
func (s *Scanner) likelyLength() int64 {
	header, err := s.peek(protocol.BatchHeaderSize)
	if err != nil {
		return 1
	}
	length := int64(protocol.Batch(header).Size())
	if length < protocol.BatchHeaderSize || length > s.size-s.Position {
		return 1
	}
	ahead := *s
	ahead.Position, ahead.buffer = s.Position+length, nil
	if ahead.more() {
		if _, err := ahead.Next(); err != nil {
			return 1
		}
	}
	return length
}
