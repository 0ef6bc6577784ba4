package framing

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/pierrec/lz4/v4"
)

func lz4Frame(plain []byte, options ...lz4.Option) []byte {
	var out bytes.Buffer
	writer := lz4.NewWriter(&out)
	check(writer.Apply(append([]lz4.Option{lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)}, options...)...))
	must(writer.Write(plain))
	check(writer.Close())
	return out.Bytes()
}

// lz4Header finds the checksum by trying each, as the library does not export its hash.
func lz4Header(flags, blockSize byte, fields ...byte) []byte {
	header := slices.Concat(le32(0x184D2204), []byte{flags, blockSize}, fields, zeros(1))
	for {
		if _, err := lz4.ValidFrameHeader(header); !errors.Is(err, lz4.ErrInvalidHeaderChecksum) {
			return header
		}
		header[len(header)-1]++
	}
}

func lz4Stored(plain []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, 1<<31|uint32(len(plain))), plain...)
}

// lz4Sequence returns literals and a match, which has the length 0 in a block's last sequence.
func lz4Sequence(literals []byte, distance, length int) []byte {
	rest := func(length int) []byte {
		if length < 15 {
			return nil
		}
		return append(bytes.Repeat([]byte{255}, (length-15)/255), byte((length-15)%255))
	}
	sequence := slices.Concat([]byte{byte(min(len(literals), 15) << 4)}, rest(len(literals)), literals)
	if length == 0 {
		return sequence
	}
	sequence[0] |= byte(min(length-4, 15))
	return append(binary.LittleEndian.AppendUint16(sequence, uint16(distance)), rest(length-4)...)
}

func lz4Block(sequences ...[]byte) []byte {
	block := slices.Concat(sequences...)
	return append(le32(len(block)), block...)
}

func lz4Cases() []Case {
	const independent, linked, size64K = 0x60, 0x40, 0x40
	l := list{name: "lz4", codec: 3}
	small, large := contents()
	frame, header, end := lz4Frame(small.plain), lz4Header(independent, size64K), zeros(4)
	body := frame[len(header):]
	blocks := body[:len(body)-len(end)]
	contentSize := func(size int) []byte { return append(le32(size), zeros(4)...) }

	l.add("plain", small, taken, frame)
	for _, size := range []lz4.BlockSize{lz4.Block64Kb, lz4.Block256Kb, lz4.Block1Mb, lz4.Block4Mb} {
		l.add(fmt.Sprintf("with blocks of %d bytes", size), large, taken, lz4Frame(large.plain, lz4.BlockSizeOption(size)))
	}
	l.add("of a stored block", small, taken, header, lz4Stored(small.plain), end)
	summed, blocksSummed := lz4Frame(small.plain, lz4.ChecksumOption(true)), lz4Frame(small.plain, lz4.BlockChecksumOption(true))
	everything := lz4Frame(large.plain, lz4.ChecksumOption(true), lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(large.plain))))
	l.add("with every option", large, taken, everything)
	l.add("with a content checksum", small, taken, summed)
	l.add("with a wrong content checksum", small, reframed, flipped(summed, -1, 1))
	l.add("with block checksums", small, taken, blocksSummed)
	l.add("with a wrong block checksum", small, broken, flipped(blocksSummed, -5, 1))
	l.add("with its content size", small, taken, lz4Header(independent|0x08, size64K, contentSize(len(small.plain))...), body)
	l.add("with a wrong content size", small, reframed, lz4Header(independent|0x08, size64K, contentSize(7)...), body)
	l.add("with a content size of 0", small, reframed, lz4Header(independent|0x08, size64K, contentSize(0)...), body)
	l.add("with a wrong header checksum", small, broken, flipped(header, -1, 1), body)
	l.add("with a dictionary", small, broken, lz4Header(independent|0x01, size64K, le32(7)...), body)
	l.add("with a reserved flag", small, broken, lz4Header(independent|0x02, size64K), body)
	for _, version := range []byte{0, 2, 3} {
		l.add(fmt.Sprintf("of version %d", version), small, broken, lz4Header(version<<6|0x20, size64K), body)
	}
	for _, size := range []byte{0x00, 0x30, 0x41, 0xc0} {
		l.add(fmt.Sprintf("with the block size code %#x", size), small, broken, lz4Header(independent, size), body)
	}
	l.add("with a stored block above its block size", large, broken, header, lz4Stored(large.plain), end)
	l.add("with a block that grows above its block size", large, broken, header, lz4Frame(large.plain, lz4.BlockSizeOption(lz4.Block1Mb))[len(header):])

	// The second record's value repeats the start of the first's.
	repeated := []byte(`{"order":`)
	original, repeat := bytes.Index(small.plain, repeated), bytes.Index(small.plain, small.values[1])
	reaching := slices.Concat(lz4Stored(small.plain[:repeat]),
		lz4Block(lz4Sequence(nil, repeat-original, len(repeated)), lz4Sequence(small.plain[repeat+len(repeated):], 0, 0)), end)
	l.add("with linked blocks", small, broken.butOnceStored(), lz4Header(linked, size64K), reaching)
	l.add("with one block that is called linked", small, broken.butOnceStored(), lz4Header(linked, size64K), body)
	l.add("with linked blocks that are called independent", small, broken, header, reaching)

	// endingIn has the first block end with a match of zeros and that many literals.
	endingIn := func(c content, from, matchAt, literals int) []byte {
		cut := matchAt + 4 + literals
		return slices.Concat(lz4Block(lz4Sequence(c.plain[from:matchAt], 1, 4), lz4Sequence(c.plain[matchAt+4:cut], 0, 0)), lz4Frame(c.plain[cut:])[len(header):])
	}
	run := bytes.Index(small.plain, []byte("00000")) + 1
	l.add("with five literals after a block's last match", small, taken, header, endingIn(small, 0, run, 5))
	l.add("with four literals after a block's last match", small, broken.butOnceStored(), header, endingIn(small, 0, run, 4))
	l.add("with no literals after a block's last match", small, broken.butOnceStored(), header, endingIn(small, 0, run, 0))
	l.add("with a block that ends in a match", small, broken.butOnceStored(), header, lz4Block(lz4Sequence(small.plain[:run], 1, 4)), lz4Stored(small.plain[run+4:]), end)

	first, second := lz4Stored(small.plain[:small.half]), lz4Stored(small.plain[small.half:])
	l.add("with an empty stored block inside", small, miscounted.butOnceStored(), header, first, lz4Stored(nil), second, end)
	l.add("with an empty stored block for an end mark", small, reframed, header, blocks, lz4Stored(nil))
	l.add("with an empty block inside", small, miscounted.butOnceStored(), header, first, lz4Block(zeros(1)), second, end)
	l.add("with an empty block last", small, reframed, header, blocks, lz4Block(zeros(1)), end)
	l.add("with no block", small, miscounted, header, end)
	l.add("of no bytes", small, broken)
	l.add("as a bare block", small, broken, blocks[4:])
	l.add("in the legacy format", small, broken.butOnceStored(), lz4Frame(small.plain, lz4.LegacyOption(true)))
	l.add("after a skippable frame", small, broken.butOnceStored(), skippable("note"), frame)
	l.add("and a skippable frame", small, reframed, frame, skippable("note"))
	l.add("and two zeros", small, reframed, frame, zeros(2))
	l.add("and junk", large, reframed, everything, junk)
	l.add("and a frame with more records", small, reframed, frame, frame)
	l.add("in two frames", small, miscounted.butOnceStored(), lz4Frame(small.plain[:small.half]), lz4Frame(small.plain[small.half:]))
	l.addCuts("plain", small, frame)
	l.addCuts("with every option", large, everything)
	return l.cases
}
