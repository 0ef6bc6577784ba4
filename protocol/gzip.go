package protocol

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// A gzip member (RFC 1952) is a header, a deflate stream, and the CRC and size
// of its content.
const (
	gzipMagic        = "\x1f\x8b\x08"
	gzipHeaderBytes  = 10
	gzipTrailerBytes = 8

	gzipHasHeaderCRC = 0x02
	gzipHasExtra     = 0x04
	gzipHasName      = 0x08
	gzipHasComment   = 0x10
)

// gzipInflater reads members as Java does. The gzip package differs: it refuses
// long names, and bytes after a member that do not begin another.
type gzipInflater struct {
	job     *inflation
	all     []byte
	source  bytes.Reader
	content io.Reader
	// crc and size are of the member's content so far.
	crc, size uint32
}

func (g *gzipInflater) reset(compressed []byte, job *inflation) error {
	g.job, g.all = job, compressed
	// No producer sets a flag, and clients differ on what they allow there.
	job.irregular = len(compressed) > len(gzipMagic) && compressed[len(gzipMagic)] != 0
	return g.beginMember(compressed)
}

func (g *gzipInflater) release() {
	g.job, g.all = nil, nil
	g.source.Reset(nil)
}

func (g *gzipInflater) beginMember(member []byte) error {
	stream, ok := cutGzipHeader(member)
	if !ok {
		return gzip.ErrHeader
	}
	g.source.Reset(stream)
	g.crc, g.size = 0, 0
	if g.content == nil {
		g.content = flate.NewReader(&g.source)
		return nil
	}
	return g.content.(flate.Resetter).Reset(&g.source, nil)
}

func (g *gzipInflater) Read(p []byte) (int, error) {
	n, err := g.content.Read(p)
	g.crc, g.size = crc32.Update(g.crc, crc32.IEEETable, p[:n]), g.size+uint32(n)
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a stream cut short
		err = g.endMember()
	}
	return n, err
}

// endMember returns io.EOF unless another member follows.
func (g *gzipInflater) endMember() error {
	rest := g.all[len(g.all)-g.source.Len():]
	if len(rest) < gzipTrailerBytes {
		return io.ErrUnexpectedEOF
	}
	if binary.LittleEndian.Uint32(rest) != g.crc || binary.LittleEndian.Uint32(rest[4:]) != g.size {
		return gzip.ErrChecksum
	}
	if rest = rest[gzipTrailerBytes:]; len(rest) > 0 {
		g.job.irregular = true
	}
	if len(rest) > gzipHeaderBytes+gzipTrailerBytes && g.beginMember(rest) == nil {
		return nil
	}
	return io.EOF
}

func cutGzipHeader(member []byte) (rest []byte, ok bool) {
	if len(member) < gzipHeaderBytes || !bytes.HasPrefix(member, []byte(gzipMagic)) {
		return nil, false
	}
	flags, rest := member[len(gzipMagic)], member[gzipHeaderBytes:]
	if flags&gzipHasExtra != 0 {
		if len(rest) < 2 || len(rest)-2 < int(binary.LittleEndian.Uint16(rest)) {
			return nil, false
		}
		rest = rest[2+int(binary.LittleEndian.Uint16(rest)):]
	}
	for _, text := range [...]byte{gzipHasName, gzipHasComment} {
		if flags&text != 0 {
			if _, rest, ok = bytes.Cut(rest, []byte{0}); !ok {
				return nil, false
			}
		}
	}
	if flags&gzipHasHeaderCRC != 0 {
		if len(rest) < 2 || binary.LittleEndian.Uint16(rest) != uint16(crc32.ChecksumIEEE(member[:len(member)-len(rest)])) {
			return nil, false
		}
		rest = rest[2:]
	}
	return rest, true
}
