package framing

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

func deflated(plain []byte, level int, dictionary []byte) []byte {
	var out bytes.Buffer
	writer := must(flate.NewWriterDict(&out, level, dictionary))
	must(writer.Write(plain))
	check(writer.Close())
	return out.Bytes()
}

func gzipHeader(flags byte, fields string) []byte {
	header := append([]byte{0x1f, 0x8b, 8, flags, 0, 0, 0, 0, 0, 0xff}, fields...)
	if flags&0x02 != 0 {
		return binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header)))
	}
	return header
}

func gzipTrailer(plain []byte) []byte {
	return append(le32(int(crc32.ChecksumIEEE(plain))), le32(len(plain))...)
}

func gzipMember(plain []byte) []byte {
	return slices.Concat(gzipHeader(0, ""), deflated(plain, flate.DefaultCompression, nil), gzipTrailer(plain))
}

func gzipCases() []Case {
	l := list{name: "gzip", codec: 1}
	small, large := contents()
	member, header, trailer := gzipMember(small.plain), gzipHeader(0, ""), gzipTrailer(small.plain)
	body := member[len(header):]

	l.add("plain", small, taken, member)
	l.add("of many blocks", large, taken, gzipMember(large.plain))
	l.add("of stored blocks", small, taken, header, deflated(small.plain, flate.NoCompression, nil), trailer)
	l.add("with a time and a system", small, taken, flipped(flipped(member, 4, 0x55), 9, 0xfc))
	l.add("marked as text", small, reframed, gzipHeader(0x01, ""), body)
	l.add("with a header CRC", small, reframed, gzipHeader(0x02, ""), body)
	l.add("with a wrong header CRC", small, broken, flipped(gzipHeader(0x02, ""), -1, 1), body)
	l.add("with an extra field", small, reframed, gzipHeader(0x04, "\x03\x00abc"), body)
	l.add("with an extra field past its end", small, broken, gzipHeader(0x04, "\xff\xffabc"), body)
	l.add("with a name", small, reframed, gzipHeader(0x08, "orders\x00"), body)
	l.add("with a long name", small, reframed, gzipHeader(0x08, string(bytes.Repeat(junk, 20))+"\x00"), body)
	l.add("with a comment", small, reframed, gzipHeader(0x10, "none\x00"), body)
	l.add("with every field", small, reframed, gzipHeader(0x1f, "\x01\x00xname\x00comment\x00"), body)
	l.add("with reserved flags", small, reframed, gzipHeader(0xe0, ""), body)
	l.add("with another method", small, broken, flipped(member, 2, 1))
	l.add("with a wrong magic", small, broken, flipped(member, 0, 1))
	l.add("with a wrong CRC", small, broken, flipped(member, -8, 1))
	l.add("with a wrong size", small, broken, flipped(member, -4, 1))
	l.add("that needs a dictionary", small, broken, header, deflated(small.plain, flate.BestCompression, small.plain), trailer)
	l.add("as bare deflate", small, broken, deflated(small.plain, flate.DefaultCompression, nil))
	var wrapped bytes.Buffer
	writer := zlib.NewWriter(&wrapped)
	must(writer.Write(small.plain))
	check(writer.Close())
	l.add("as zlib", small, broken, wrapped.Bytes())
	l.add("of no bytes", small, broken)
	l.add("of no content", small, miscounted, gzipMember(nil))
	l.addCuts("plain", small, member)

	l.add("and one zero", small, reframed, member, zeros(1))
	l.add("and two zeros", small, reframed, member, zeros(2))
	l.add("and many zeros", large, reframed, gzipMember(large.plain), zeros(20_000))
	l.add("and junk", small, reframed, member, junk)
	l.add("and a header alone", small, reframed, member, header)
	l.add("and a header with junk", small, broken, member, header, junk)
	l.add("and an empty member", small, reframed, member, gzipMember(nil))
	l.add("and a member with more records", small, miscounted, member, member)
	l.add("after an empty member", small, reframed, gzipMember(nil), member)
	l.add("after zeros", small, broken, zeros(2), member)
	first, second := gzipMember(small.plain[:77]), gzipMember(small.plain[77:])
	l.add("in two members", small, reframed, first, second)
	l.add("in two large members", large, reframed, gzipMember(large.plain[:large.half]), gzipMember(large.plain[large.half:]))
	l.add("in two members, the second cut short", small, broken, first, second[:len(second)-1])
	l.add("in two members with zeros between", small, miscounted, gzipMember(small.plain[:small.half]), zeros(2), gzipMember(small.plain[small.half:]))
	return l.cases
}
