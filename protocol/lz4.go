package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/pierrec/lz4/v4"
)

// An lz4 frame is the magic, a byte of flags, one for the largest block size,
// perhaps the content's size, and a byte of checksum. Blocks follow, each after
// its size as a little-endian uint32, up to a size of 0.
const (
	lz4Magic       = "\x04\x22\x4d\x18"
	lz4HeaderBytes = 7

	lz4HasContentChecksum = 0x04
	lz4HasContentSize     = 0x08
	lz4HasBlockChecksums  = 0x10
	lz4IndependentBlocks  = 0x20

	lz4StoredBlock = 1 << 31
)

var (
	errLZ4Linked   = errors.New("its blocks are linked, which Java's consumer cannot read; have the compressor write independent blocks")
	errLZ4BlockEnd = errors.New("a block has a match too near its end")
)

// lz4Inflater leaves decoding and checksums to the library, which reads more
// than Kafka does: linked blocks, and legacy, skippable and further frames.
type lz4Inflater struct {
	job    *inflation
	frames *lz4.Reader
	source bytes.Reader
	// unmarked says that source was cut where Kafka stops, before a proper end mark.
	unmarked bool
}

func (l *lz4Inflater) reset(compressed []byte, job *inflation) error {
	l.job, l.unmarked = job, false
	if job.strict {
		size, marked, err := measureLZ4Frame(compressed)
		if err != nil {
			return err
		}
		l.unmarked, job.irregular = !marked, size < len(compressed)
		compressed = compressed[:size]
	}
	l.source.Reset(compressed)
	l.frames.Reset(&l.source)
	return nil
}

func (l *lz4Inflater) release() {
	l.job = nil
	l.source.Reset(nil)
}

func (l *lz4Inflater) Read(p []byte) (int, error) {
	n, err := l.frames.Read(p)
	if err == nil || !l.job.strict {
		return n, err
	}
	// Kafka checks neither the content's size nor its checksum.
	if errors.Is(err, lz4.ErrInvalidFrameChecksum) || errors.Is(err, lz4.ErrInvalidContentSize) ||
		l.unmarked && errors.Is(err, io.ErrUnexpectedEOF) {
		l.job.irregular = true
		return n, io.EOF
	}
	return n, err
}

// measureLZ4Frame returns how much of data Kafka reads, and whether that ends with
// a proper end mark: Kafka also stops at a block that holds nothing.
func measureLZ4Frame(data []byte) (size int, marked bool, err error) {
	if len(data) < lz4HeaderBytes || !bytes.HasPrefix(data, []byte(lz4Magic)) {
		return 0, false, lz4.ErrInvalidFrame
	}
	flags, maxBlockBytes := data[4], 1<<(8+2*int(data[5]>>4&7))
	if flags&lz4IndependentBlocks == 0 {
		return 0, false, errLZ4Linked
	}
	sizeIf := func(flag byte, size int) int {
		if flags&flag == 0 {
			return 0
		}
		return size
	}
	for at := lz4HeaderBytes + sizeIf(lz4HasContentSize, 8); at+4 <= len(data); {
		word := binary.LittleEndian.Uint32(data[at:])
		length, rest := int(word&^lz4StoredBlock), data[at+4:]
		trailer := sizeIf(lz4HasBlockChecksums, 4)
		if length == 0 {
			trailer = sizeIf(lz4HasContentChecksum, 4)
		}
		switch compressed := word&lz4StoredBlock == 0; {
		case length > len(rest)-trailer:
			return 0, false, io.ErrUnexpectedEOF
		case word == 0:
			return at + 4 + trailer, true, nil
		case length == 0, compressed && length == 1 && rest[0] == 0:
			return at, false, nil
		case compressed && !lz4BlockEndsWell(rest[:length], maxBlockBytes):
			return 0, false, errLZ4BlockEnd
		}
		at += 4 + length + trailer
	}
	return 0, false, io.ErrUnexpectedEOF
}

// lz4BlockEndsWell checks the rules for a block's end, on which the C library and
// so most consumers insist, and the Go library does not. A block is sequences of
// a token, literals, and a match; the last has literals only.
func lz4BlockEndsWell(block []byte, maxBlockBytes int) bool {
	const leastMatch, lastLiterals, lastMatchMargin = 4, 5, 12
	decoded, lastMatchAt := 0, -1
	for at := 0; at < len(block); {
		token := int(block[at])
		literals, match := token>>4, token&15
		if at++; literals == 15 {
			literals, at = lz4LongLength(block, at)
		}
		if at += literals; at >= len(block) {
			return lastMatchAt < 0 || literals >= lastLiterals && lastMatchAt <= maxBlockBytes-lastMatchMargin
		}
		if at += 2; match == 15 {
			match, at = lz4LongLength(block, at)
		}
		lastMatchAt = decoded + literals
		decoded = lastMatchAt + match + leastMatch
	}
	return false
}

// lz4LongLength reads the rest of a length that did not fit its token.
func lz4LongLength(block []byte, at int) (length, next int) {
	for length = 15; at < len(block); at++ {
		if length += int(block[at]); block[at] != 255 {
			break
		}
	}
	return length, at + 1
}
