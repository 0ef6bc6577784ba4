package framing

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

func be32(value int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(value)) }

func xerialHeader(version, compatible int) []byte {
	return slices.Concat([]byte("\x82SNAPPY\x00"), be32(version), be32(compatible))
}

func xerialBlocks(plain []byte, blockBytes int) (blocks []byte) {
	for piece := range slices.Chunk(plain, blockBytes) {
		block := snappy.Encode(nil, piece)
		blocks = slices.Concat(blocks, be32(len(block)), block)
	}
	return blocks
}

func snappyCases() []Case {
	l := list{name: "snappy", codec: 2}
	small, large := contents()
	bare := snappy.Encode(nil, small.plain)
	l.add("bare", small, taken, bare)
	l.add("bare and large", large, taken, snappy.Encode(nil, large.plain))
	l.add("bare and a zero", small, broken, bare, zeros(1))
	l.add("bare and junk", small, broken, bare, junk)
	l.add("bare twice", small, broken, snappy.Encode(nil, small.plain[:77]), snappy.Encode(nil, small.plain[77:]))
	l.add("bare with a wrong size", small, broken, flipped(bare, 0, 1))
	l.add("bare with no content", small, miscounted, zeros(1))
	l.add("with the extensions of S2", large, broken, s2.EncodeBest(nil, large.plain))
	var stream bytes.Buffer
	writer := snappy.NewBufferedWriter(&stream)
	must(writer.Write(small.plain))
	check(writer.Close())
	l.add("in its own stream format", small, broken, stream.Bytes())
	l.add("of no bytes", small, broken)
	l.addCuts("bare", small, bare)

	header, blocks := xerialHeader(1, 1), xerialBlocks(small.plain, 32<<10)
	first, second := xerialBlocks(small.plain[:small.half], 32<<10), xerialBlocks(small.plain[small.half:], 32<<10)
	empty := append(be32(1), 0)
	l.add("xerial", small, taken, header, blocks)
	l.add("xerial of many blocks", large, taken, header, xerialBlocks(large.plain, 32<<10))
	l.add("xerial of one large block", large, taken, header, xerialBlocks(large.plain, 1<<20))
	l.add("xerial of tiny blocks", small, taken, header, xerialBlocks(small.plain, 3))
	l.add("xerial of version 0", small, reframed, xerialHeader(0, 0), blocks)
	l.add("xerial of version 2", small, reframed, xerialHeader(2, 2), blocks)
	l.add("xerial with little-endian versions", small, reframed, xerialHeader(1<<24, 1<<24), blocks)
	l.add("xerial with a wrong magic", small, broken, flipped(header, 6, 1), blocks)
	l.add("xerial with no block", small, miscounted, header)
	l.add("xerial with an empty block", small, taken, header, first, empty, second, empty)
	l.add("xerial with a block of size 0", small, broken, header, first, be32(0), second)
	l.add("xerial with a block of negative size", small, broken, header, blocks, be32(-5))
	l.add("xerial and one zero", small, reframed, header, blocks, zeros(1))
	l.add("xerial and three zeros", small, reframed, header, blocks, zeros(3))
	l.add("xerial and four zeros", small, broken, header, blocks, zeros(4))
	l.add("xerial and junk", small, broken, header, blocks, junk)
	l.add("xerial and a header", small, reframed, header, blocks, header)
	l.add("xerial and half a header", small, broken, header, blocks, header[:8])
	l.add("xerial and a header with a wrong magic", small, reframed, header, blocks, flipped(header, 6, 1))
	l.add("xerial and a header with a wrong magic and junk", small, broken, header, blocks, flipped(header, 6, 1), junk)
	l.add("xerial and more records", small, miscounted, header, blocks, blocks)
	l.add("xerial in two streams", small, reframed, header, first, header, second)
	l.add("xerial in two streams, the second of version 2", small, reframed, header, first, xerialHeader(2, 2), second)
	l.add("xerial in two streams, the second of version 0", small, broken.butOnceStored(), header, first, xerialHeader(0, 0), second)
	l.add("xerial cut inside a block's size", small, miscounted, header, first, second[:2])
	l.addCuts("xerial", small, slices.Concat(header, blocks))
	return l.cases
}
