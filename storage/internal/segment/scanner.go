package segment

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// Scanner walks the batches of a segment file. Whatever is not a sound batch in
// its proper place ends the walk with a [*diskio.DamageError].
type Scanner struct {
	// ctx is checked before each read of the file.
	ctx  context.Context
	file io.ReaderAt
	path string
	// Position is where the next batch begins, and size where the walk ends.
	Position, size int64
	// The next batch must lie within these offsets.
	MinOffset, MaxOffset int64

	// buffer holds the file's bytes from bufferPosition. Its capacity is how far
	// the scanner reads ahead.
	buffer         []byte
	bufferPosition int64
}

// NewScanner walks the first size bytes of file, and reads ahead as far as buffer has room.
func NewScanner(ctx context.Context, file io.ReaderAt, path string, baseOffset, size int64, buffer []byte) Scanner {
	return Scanner{
		ctx: ctx, file: file, path: path, size: size, buffer: buffer[:0],
		MinOffset: baseOffset, MaxOffset: baseOffset + min(math.MaxInt32, math.MaxInt64-1-baseOffset),
	}
}

// Scan returns a scanner over the first size bytes of the segment, for a pass
// over all of them.
func (s *Segment) Scan(ctx context.Context, size int64) Scanner {
	return NewScanner(ctx, s.Data, s.Data.Path, s.BaseOffset, size, make([]byte, min(size, diskio.ChunkBytes)))
}

// EachBatch visits every batch of the segment. That one of them had a wrong offset or
// leader epoch may show only after the last.
func (s *Segment) EachBatch(ctx context.Context, visit func(protocol.Batch) error) error {
	return s.EachBatchIn(ctx, s.Data, visit)
}

// EachBatchIn is EachBatch through another way of reading the segment's file.
func (s *Segment) EachBatchIn(ctx context.Context, file io.ReaderAt, visit func(protocol.Batch) error) error {
	batches := s.Scan(ctx, s.Size)
	batches.file = file
	var sum HeaderSum
	err := batches.Each(func(batch protocol.Batch) error {
		sum = sum.With(batch, batches.Position-int64(len(batch)))
		return visit(batch)
	})
	if err == nil && !s.HeaderSum.Admits(sum) {
		return HeadersChanged(s.Data.Path)
	}
	return err
}

func (s *Scanner) more() bool { return s.Position < s.size }

func (s *Scanner) damage(format string, args ...any) error {
	return &diskio.DamageError{Path: s.path, Position: s.Position, Reason: fmt.Sprintf(format, args...)}
}

// peek returns the next length bytes, which are valid until the next call.
func (s *Scanner) peek(length int) ([]byte, error) {
	if left := s.size - s.Position; int64(length) > left {
		return nil, s.damage("a batch needs %d bytes where %d are left", length, left)
	}
	at := s.Position - s.bufferPosition
	if at < 0 || at+int64(length) > int64(len(s.buffer)) {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		if length > cap(s.buffer) {
			s.buffer = make([]byte, length+length/4)
		}
		s.buffer, s.bufferPosition, at = s.buffer[:min(int64(cap(s.buffer)), s.size-s.Position)], s.Position, 0
		if err := diskio.ReadFull(s.file, s.buffer, s.Position); err != nil {
			s.buffer = s.buffer[:0]
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return nil, s.damage("the file is shorter than %d bytes", s.size)
			}
			return nil, err
		}
	}
	return s.buffer[at : at+int64(length)], nil
}

// header returns the header of the next batch, without moving past it.
func (s *Scanner) header() (protocol.Batch, error) {
	data, err := s.peek(protocol.BatchHeaderSize)
	if err != nil {
		return nil, err
	}
	switch header := protocol.Batch(data); {
	case header.Magic() != 2:
		return nil, s.damage("a batch has magic %d", header.Magic())
	case header.Size() < protocol.BatchHeaderSize || int64(header.Size()) > s.size-s.Position:
		return nil, s.damage("a batch claims %d bytes where %d are left", header.Size(), s.size-s.Position)
	case header.BaseOffset() < s.MinOffset || header.LastOffset() < header.BaseOffset() || header.LastOffset() > s.MaxOffset:
		return nil, s.damage("a batch has offsets %d to %d where %d is next", header.BaseOffset(), header.LastOffset(), s.MinOffset)
	default:
		return header, nil
	}
}

// skip moves past the batch whose header was just returned.
func (s *Scanner) skip(header protocol.Batch) {
	s.Position += int64(header.Size())
	s.MinOffset = header.LastOffset() + 1
}

// Next returns the next batch, checked against its CRC, and moves past it. The
// batch is valid until the next call.
func (s *Scanner) Next() (protocol.Batch, error) {
	header, err := s.header()
	if err != nil {
		return nil, err
	}
	data, err := s.peek(header.Size())
	if err != nil {
		return nil, err
	}
	batch := protocol.Batch(data)
	if err := batch.CheckCRC(); err != nil {
		return nil, s.damage("%v", err)
	}
	s.skip(batch)
	return batch, nil
}

// Each visits the batches that are left, each checked against its CRC.
func (s *Scanner) Each(visit func(protocol.Batch) error) error {
	for s.more() {
		batch, err := s.Next()
		if err != nil {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
	return nil
}

// RefuseOldFormat returns an error if the scanner has stopped at a sound message
// from before Kafka 0.11, which must not be taken for a torn write.
//
//	0 offset int64   8 length int32   12 crc uint32 (IEEE, of the rest)   16 magic int8
func (s *Scanner) RefuseOldFormat() error {
	const crcAt, magicAt, minLength = 12, 16, 14
	head, err := s.peek(magicAt + 1)
	if err != nil || head[magicAt] > 1 || format.Int32At(head, 8) < minLength {
		return nil
	}
	message, err := s.peek(crcAt + int(format.Int32At(head, 8)))
	if err != nil || crc32.ChecksumIEEE(message[magicAt:]) != uint32(format.Int32At(message, crcAt)) {
		return nil
	}
	return fmt.Errorf("%s holds a message in the format of Kafka 0.10 or earlier at position %d, which Klamm cannot serve", s.path, s.Position)
}
