package framing

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// zstdStreamed returns a frame that has a window and does not tell its content's size.
func zstdStreamed(plain []byte, options ...zstd.EOption) []byte {
	var out bytes.Buffer
	writer := must(zstd.NewWriter(&out, append([]zstd.EOption{zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1 << 20)}, options...)...))
	must(writer.Write(plain))
	check(writer.Flush())
	check(writer.Close())
	return out.Bytes()
}

func zstdHeader(descriptor byte, fields ...byte) []byte {
	return slices.Concat(le32(0xFD2FB528), []byte{descriptor}, fields)
}

func zstdWindow(log int) byte { return byte(log-10) << 3 }

func zstdBlock(kind, size int, data []byte) []byte {
	return append(le32(size<<3 | kind<<1)[:3], data...)
}

func zstdCases() []Case {
	const singleSegment, hasSize, stored, runLength, reserved = 0x20, 0x80, 0, 1, 3
	l := list{name: "zstd", codec: 4}
	small, large := contents()
	frame, summed := zstdStreamed(small.plain), zstdStreamed(small.plain, zstd.WithEncoderCRC(true))
	header, end := zstdHeader(0, zstdWindow(20)), []byte{1, 0, 0}
	body, largeBody := frame[len(header):], zstdStreamed(large.plain)[len(header):]
	sized := func(log, size int) []byte { return append(zstdHeader(hasSize, zstdWindow(log)), le32(size)...) }

	l.add("plain", small, taken, frame)
	l.add("of many blocks", large, taken, header, largeBody)
	l.add("with a checksum", small, taken, summed)
	l.add("with a wrong checksum", small, broken, flipped(summed, -1, 1))
	l.add("with its content size", small, taken, sized(20, len(small.plain)), body)
	l.add("with too small a content size", small, broken, sized(20, len(small.plain)-1), body)
	l.add("with too large a content size", small, broken, sized(20, len(small.plain)+1), body)
	l.add("in a single segment", large, taken, zstdHeader(hasSize|singleSegment, le32(len(large.plain))...), largeBody)
	l.add("in a single segment that claims 1 GiB", small, broken, zstdHeader(hasSize|singleSegment, le32(1<<30)...), body)
	l.add("with the unused flag", small, taken, zstdHeader(0x10, zstdWindow(20)), body)
	l.add("with the reserved flag", small, broken, zstdHeader(0x08, zstdWindow(20)), body)
	l.add("with dictionary 0", small, taken, zstdHeader(0x01, zstdWindow(20), 0), body)
	l.add("with dictionary 7", small, broken, zstdHeader(0x01, zstdWindow(20), 7), body)
	l.add("that needs a dictionary without an id", small, broken, zstdStreamed(small.plain, zstd.WithEncoderDictRaw(0, small.plain)))
	l.add("with a window of 1 KiB", small, taken, zstdStreamed(small.plain, zstd.WithWindowSize(1<<10)))
	for _, log := range []int{23, 24, 27} {
		l.add(fmt.Sprintf("with a window of 2^%d", log), large, taken, zstdHeader(0, zstdWindow(log)), largeBody)
	}
	l.add("with a window just above 2^27", small, broken, zstdHeader(0, zstdWindow(27)|1), body)
	for _, log := range []int{28, 31, 41} {
		l.add(fmt.Sprintf("with a window of 2^%d", log), small, broken, zstdHeader(0, zstdWindow(log)), body)
	}
	l.add("with a window of 2^31 and a small content size", small, reframed, sized(31, len(small.plain)), body)
	l.add("with a window of 2^32 and a small content size", small, broken, sized(32, len(small.plain)), body)
	l.add("with a window of 2^28 and a large content size", large, broken, sized(28, len(large.plain)), largeBody)

	run := bytes.Index(small.plain, []byte("00000"))
	whole := zstdBlock(stored, len(small.plain), small.plain)
	l.add("of stored, empty and run-length blocks", small, taken, header, zstdBlock(stored, run, small.plain[:run]), zstdBlock(stored, 0, nil),
		zstdBlock(runLength, 5, []byte("0")), zstdBlock(stored, len(small.plain)-run-5, small.plain[run+5:]), end)
	l.add("with a block of the reserved kind", small, broken, header, whole, zstdBlock(reserved, 0, nil), end)
	l.add("with a block above its window", small, broken, zstdHeader(0, zstdWindow(10)), whole, end)
	l.add("with a block above 128 KiB", large, broken, header, zstdBlock(stored, len(large.plain), large.plain), end)
	l.add("with no content", small, miscounted, header, end)
	l.add("with no magic", small, broken, frame[4:])
	l.add("of no bytes", small, miscounted)
	l.addCuts("plain", small, frame)
	l.addCuts("with a checksum", small, summed)

	first, second := zstdStreamed(small.plain[:77]), zstdStreamed(small.plain[77:], zstd.WithEncoderCRC(true))
	l.add("in two frames", small, reframed, first, second)
	l.add("in two frames, the second with a wide window", small, reframed, first, second[:5], []byte{zstdWindow(27)}, second[6:])
	l.add("in two frames, the second with too wide a window", small, broken, first, second[:5], []byte{zstdWindow(28)}, second[6:])
	l.add("in two frames, the second without its checksum", small, reframed, first, second[:len(second)-4])
	l.add("in two frames, the second cut short", small, miscounted, first, second[:len(second)/2])
	l.add("in two frames around a skippable one", small, reframed, first, skippable("note"), second)
	l.add("after an empty frame", small, reframed, header, end, frame)
	l.add("after a skippable frame", small, reframed, skippable("note"), frame)
	l.add("with a wide window after a skippable frame", small, reframed, skippable(""), zstdHeader(0, zstdWindow(27)), body)
	l.add("of a skippable frame alone", small, miscounted, skippable("note"))
	l.add("and a skippable frame", small, reframed, frame, skippable("note"))
	l.add("and a skippable frame cut short", small, reframed, frame, skippable("note")[:10])
	l.add("and half a magic", small, reframed, frame, header[:2])
	l.add("and a header alone", small, reframed, frame, header)
	l.add("and one zero", small, broken, frame, zeros(1))
	l.add("and eight zeros", small, broken, frame, zeros(8))
	l.add("and junk", small, broken, frame, junk)
	l.add("and a frame with more records", small, miscounted, frame, frame)
	return l.cases
}
