package storage

import (
	"errors"

	"github.com/klamm/klamm/protocol"
)

// Loss is a stretch of a segment that holds no sound batch.
type Loss struct {
	DamageError
	// Bytes is its length; 0 where the file is missing or cut short.
	Bytes int64
	// Any records that it held had offsets from FromOffset up to ToOffset.
	FromOffset, ToOffset int64
}

// salvage walks all the sound batches, and steps over whatever lies between them.
func (s *scanner) salvage(found func(batch protocol.Batch, position int64) error, lost func(Loss)) error {
	var loss *Loss
	end := func(position, offset int64) {
		if loss != nil {
			loss.Bytes, loss.ToOffset = position-loss.Position, offset
			lost(*loss)
			loss = nil
		}
	}
	for s.more() {
		position, minOffset := s.position, s.minOffset
		batch, err := s.next()
		if err == nil && s.misplaced(batch, minOffset) {
			s.position, s.minOffset = position, minOffset
			err = s.damage("a batch has base offset %d where %d is next", batch.BaseOffset(), minOffset)
		}
		damage, damaged := errors.AsType[*DamageError](err)
		switch {
		case damaged && loss == nil:
			if err := s.refuseOldFormat(); err != nil {
				return err
			}
			loss = &Loss{DamageError: *damage, FromOffset: minOffset}
			s.position += s.likelyLength()
		case damaged:
			s.position++
		case err != nil:
			return err
		default:
			end(position, batch.BaseOffset())
			if err := found(batch, position); err != nil {
				return err
			}
		}
	}
	end(s.size, s.maxOffset+1)
	return nil
}

// misplaced reports whether the batch just read has a wrong base offset, which no
// CRC covers: the next one follows on from where this one should have been.
func (s *scanner) misplaced(batch protocol.Batch, expected int64) bool {
	var next [8]byte
	return batch.BaseOffset() != expected && s.more() && readFull(s.file, next[:], s.position) == nil &&
		int64At(next[:], 0) == expected+batch.LastOffset()-batch.BaseOffset()+1
}

// likelyLength returns how far to step from a damaged batch. Its own length is
// believed if a sound batch follows there, since a search from byte to byte could
// take a batch that some record carries as its value for one of the log's.
func (s *scanner) likelyLength() int64 {
	header, err := s.peek(protocol.BatchHeaderSize)
	if err != nil {
		return 1
	}
	length := int64(protocol.Batch(header).Size())
	if length < protocol.BatchHeaderSize || length > s.size-s.position {
		return 1
	}
	ahead := *s
	ahead.position, ahead.buffer = s.position+length, nil
	if ahead.more() {
		if _, err := ahead.next(); err != nil {
			return 1
		}
	}
	return length
}
