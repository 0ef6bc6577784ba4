package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
)

// Snappy comes in two forms. librdkafka sends one bare block. Java sends this
// header, and then blocks that each follow their size as an int32.
const (
	snappyMagic      = "\x82SNAPPY\x00"
	snappyHeader     = snappyMagic + "\x00\x00\x00\x01\x00\x00\x00\x01"
	snappyBlockBytes = 32 << 10

	// maxSnappyRatio follows from the format: three bytes copy at most 64.
	maxSnappyRatio = 22
)

var errSnappyBlock = errors.New("a block's size does not match its bytes")

type snappyInflater struct {
	compressed []byte
	framed     bool
	limit      int
	block      []byte
	unread     []byte
}

func (s *snappyInflater) reset(compressed []byte, limit int) error {
	s.compressed, s.limit, s.unread = compressed, limit, nil
	s.framed = len(compressed) >= len(snappyHeader) && bytes.HasPrefix(compressed, []byte(snappyMagic))
	return nil
}

func (s *snappyInflater) release() {
	s.compressed, s.unread = nil, nil
	if cap(s.block) > maxPooledBytes {
		s.block = nil
	}
}

func (s *snappyInflater) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		block, err := s.nextBlock()
		if err != nil {
			return 0, err
		}
		if err := s.decode(block); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *snappyInflater) nextBlock() (block []byte, err error) {
	// Streams may be concatenated, so a header can stand before any block.
	for s.framed && len(s.compressed) >= len(snappyHeader) && bytes.HasPrefix(s.compressed, []byte(snappyMagic)) {
		s.compressed = s.compressed[len(snappyHeader):]
	}
	if len(s.compressed) == 0 {
		return nil, io.EOF
	}
	if !s.framed {
		block, s.compressed = s.compressed, nil
		return block, nil
	}
	if len(s.compressed) < 4 {
		return nil, errSnappyBlock
	}
	size, rest := binary.BigEndian.Uint32(s.compressed), s.compressed[4:]
	if uint64(size) > uint64(len(rest)) {
		return nil, errSnappyBlock
	}
	s.compressed = rest[size:]
	return rest[:size], nil
}

func (s *snappyInflater) decode(block []byte) error {
	size, err := snappy.DecodedLen(block)
	switch {
	case err != nil:
		return err
	case size/maxSnappyRatio > len(block):
		return errSnappyBlock
	case size > s.limit:
		return errInflatesPast(s.limit)
	}
	// The lenient decoder also takes S2's extensions, which no consumer can read.
	s.block = slices.Grow(s.block[:0], size)[:size]
	s.unread, err = snappy.DecodeStrict(s.block, block)
	return err
}

func appendFramedSnappy(dst, data []byte) []byte {
	dst = append(dst, snappyHeader...)
	for block := range slices.Chunk(data, snappyBlockBytes) {
		dst = slices.Grow(dst, 4+snappy.MaxEncodedLen(len(block)))
		encoded := snappy.Encode(dst[len(dst)+4:cap(dst)], block)
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(encoded))), encoded...)
	}
	return dst
}
