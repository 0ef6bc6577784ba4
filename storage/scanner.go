package storage

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klamm/klamm/protocol"
)

// scanBytes is how much a pass over whole files reads at once.
const scanBytes = 256 << 10

// scanner walks the batches of a segment file. Whatever is not a sound batch in
// its proper place ends the walk with a [*DamageError].
type scanner struct {
	file io.ReaderAt
	path string
	// position is where the next batch begins, and size where the walk ends.
	position, size int64
	// The next batch must lie within these offsets.
	minOffset, maxOffset int64

	// buffer holds the file's bytes from bufferPosition. Its capacity is how far
	// the scanner reads ahead.
	buffer         []byte
	bufferPosition int64
}

func newScanner(file io.ReaderAt, path string, baseOffset, size int64, buffer []byte) scanner {
	return scanner{
		file: file, path: path, size: size, buffer: buffer[:0],
		minOffset: baseOffset, maxOffset: baseOffset + min(math.MaxInt32, math.MaxInt64-1-baseOffset),
	}
}

// scan returns a scanner over the first size bytes of the segment, for a pass
// over all of them.
func (s *segment) scan(size int64) scanner {
	return newScanner(s.data, s.data.path, s.BaseOffset, size, make([]byte, min(size, scanBytes)))
}

// eachBatch visits every batch of the segment.
func (s *segment) eachBatch(visit func(protocol.Batch) error) error {
	batches := s.scan(s.Size)
	return batches.each(visit)
}

func (s *scanner) more() bool { return s.position < s.size }

func (s *scanner) damage(format string, args ...any) error {
	return &DamageError{Path: s.path, Position: s.position, Reason: fmt.Sprintf(format, args...)}
}

// peek returns the next length bytes, which are valid until the next call.
func (s *scanner) peek(length int) ([]byte, error) {
	if left := s.size - s.position; int64(length) > left {
		return nil, s.damage("a batch needs %d bytes where %d are left", length, left)
	}
	at := s.position - s.bufferPosition
	if at < 0 || at+int64(length) > int64(len(s.buffer)) {
		if length > cap(s.buffer) {
			s.buffer = make([]byte, length+length/4)
		}
		s.buffer, s.bufferPosition, at = s.buffer[:min(int64(cap(s.buffer)), s.size-s.position)], s.position, 0
		if err := readFull(s.file, s.buffer, s.position); err != nil {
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
func (s *scanner) header() (protocol.Batch, error) {
	data, err := s.peek(protocol.BatchHeaderSize)
	if err != nil {
		return nil, err
	}
	switch header := protocol.Batch(data); {
	case header.Magic() != 2:
		return nil, s.damage("a batch has magic %d", header.Magic())
	case header.Size() < protocol.BatchHeaderSize || int64(header.Size()) > s.size-s.position:
		return nil, s.damage("a batch claims %d bytes where %d are left", header.Size(), s.size-s.position)
	case header.BaseOffset() < s.minOffset || header.LastOffset() < header.BaseOffset() || header.LastOffset() > s.maxOffset:
		return nil, s.damage("a batch has offsets %d to %d where %d is next", header.BaseOffset(), header.LastOffset(), s.minOffset)
	default:
		return header, nil
	}
}

// skip moves past the batch whose header was just returned.
func (s *scanner) skip(header protocol.Batch) {
	s.position += int64(header.Size())
	s.minOffset = header.LastOffset() + 1
}

// next returns the next batch, checked against its CRC, and moves past it. The
// batch is valid until the next call.
func (s *scanner) next() (protocol.Batch, error) {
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

func (s *scanner) each(visit func(protocol.Batch) error) error {
	for s.more() {
		batch, err := s.next()
		if err != nil {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
	return nil
}

// refuseOldFormat returns an error if the scanner has stopped at a sound message
// from before Kafka 0.11, which must not be taken for a torn write.
//
//	0 offset int64   8 length int32   12 crc uint32 (IEEE, of the rest)   16 magic int8
func (s *scanner) refuseOldFormat() error {
	const crcAt, magicAt, minLength = 12, 16, 14
	head, err := s.peek(magicAt + 1)
	if err != nil || head[magicAt] > 1 || int32At(head, 8) < minLength {
		return nil
	}
	message, err := s.peek(crcAt + int(int32At(head, 8)))
	if err != nil || crc32.ChecksumIEEE(message[magicAt:]) != uint32(int32At(message, crcAt)) {
		return nil
	}
	return fmt.Errorf("%s holds a message in the format of Kafka 0.10 or earlier at position %d, which Klamm cannot serve", s.path, s.position)
}
