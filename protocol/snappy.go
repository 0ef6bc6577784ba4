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

var (
	errSnappyBlock  = errors.New("a block's size does not match its bytes")
	errSnappyHeader = errors.New("a later stream's header is cut short or has a version below 1")
)

type snappyInflater struct {
	compressed []byte
	framed     bool
	job        *inflation
	block      []byte
	unread     []byte
}

func (s *snappyInflater) reset(compressed []byte, job *inflation) error {
	if len(compressed) == 0 {
		return io.ErrUnexpectedEOF
	}
	s.compressed, s.job, s.unread = compressed, job, nil
	if s.framed = len(compressed) >= len(snappyHeader) && bytes.HasPrefix(compressed, []byte(snappyMagic)); s.framed {
		// Java does not look at the first header's versions, but other clients do.
		job.irregular = !bytes.HasPrefix(compressed, []byte(snappyHeader))
		s.compressed = compressed[len(snappyHeader):]
	}
	return nil
}

func (s *snappyInflater) release() {
	s.compressed, s.unread, s.job = nil, nil, nil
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
	if len(s.compressed) == 0 {
		return nil, io.EOF
	}
	if !s.framed {
		block, s.compressed = s.compressed, nil
		return block, nil
	}
	if err := s.skipHeaders(); err != nil {
		return nil, err
	}
	if len(s.compressed) < 4 { // Java takes too little for a size as the end
		s.job.irregular = true
		return nil, io.EOF
	}
	size, rest := binary.BigEndian.Uint32(s.compressed), s.compressed[4:]
	if uint64(size) > uint64(len(rest)) {
		return nil, errSnappyBlock
	}
	s.compressed = rest[size:]
	return rest[:size], nil
}

// skipHeaders passes the headers of concatenated streams. Java knows one by its
// first four bytes, and looks at its version only if the rest of the magic follows.
func (s *snappyInflater) skipHeaders() error {
	for bytes.HasPrefix(s.compressed, []byte(snappyMagic[:4])) {
		s.job.irregular = true
		switch {
		case len(s.compressed) < len(snappyHeader):
			return errSnappyHeader
		case s.job.strict && bytes.HasPrefix(s.compressed, []byte(snappyMagic)) && int32(binary.BigEndian.Uint32(s.compressed[len(snappyMagic):])) < 1:
			return errSnappyHeader
		}
		s.compressed = s.compressed[len(snappyHeader):]
	}
	return nil
}

func (s *snappyInflater) decode(block []byte) error {
	size, err := snappy.DecodedLen(block)
	switch limit := s.job.snappyBlockLimit(); {
	case err != nil:
		return err
	case size/maxSnappyRatio > len(block):
		return errSnappyBlock
	case size > limit:
		return errInflatesPast(limit)
	}
	// The lenient decoder also takes S2's extensions, which no consumer can read.
	s.block = slices.Grow(s.block[:0], size)[:size]
	s.unread, err = snappy.DecodeStrict(s.block, block)
	return err
}

// snappyDeflater writes Java's form, which every client reads.
type snappyDeflater struct {
	out     io.Writer
	encoded []byte
}

func (s *snappyDeflater) Reset(out io.Writer) {
	s.out, s.encoded = out, append(s.encoded[:0], snappyHeader...)
}

func (s *snappyDeflater) Write(data []byte) (int, error) {
	for block := range slices.Chunk(data, snappyBlockBytes) {
		dst := slices.Grow(s.encoded, 4+snappy.MaxEncodedLen(len(block)))
		encoded := snappy.Encode(dst[len(dst)+4:cap(dst)], block)
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(encoded))), encoded...)
		s.encoded = dst[:0]
		if _, err := s.out.Write(dst); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (*snappyDeflater) Close() error { return nil }
