package protocol

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// maxKnownPrefixes has room for the event types of one topic, and keeps the search short.
const maxKnownPrefixes = 8

// Inspection is a further check of a producer's records. It rides on the walk of
// [Policy.Admit], so nothing is decompressed twice.
type Inspection struct {
	// Inspect is shown every record but those whose key and value are known to pass.
	// It returns why the record is refused, or nothing. An error ends the admission. It must not block.
	Inspect func(*Record) (refusal string, err error)
	// Key and Value say what is known to pass. Inspect may add to them.
	Key, Value Prefixes
}

// Spares reports whether a batch is one uncompressed record that is known to pass,
// so that it may be admitted with no inspection. It checks nothing else.
func (i *Inspection) Spares(batch Batch) bool {
	if len(batch) < BatchHeaderSize || batch.RecordCount() != 1 || batch.Codec() != Uncompressed {
		return false
	}
	var r RecordReader
	r.batch, r.window.unread, r.left, r.maxRecordBytes = batch, batch[BatchHeaderSize:], 1, math.MaxInt32
	r.skipWholesome(wholesome{span: math.MaxUint64, inspection: i})
	return r.left == 0
}

// Prefixes holds the first bytes by which a key or a value is known to pass an
// inspection. A null one always passes, and the zero value passes any.
type Prefixes struct {
	// header, if a record has it, stands in for the key or the value. The last one counts.
	header string
	known  [][]byte
	// The latest short prefix is also kept as a word, to be matched in one comparison.
	size       int
	word, mask uint64
}

// NoPrefixes returns prefixes that pass nothing yet, for a part whose prefix may be in a header instead.
func NoPrefixes(header string) Prefixes { return Prefixes{header: header, word: 1} }

// Add copies a prefix in, and may forget the earliest.
func (p *Prefixes) Add(prefix []byte) {
	p.known = slices.Insert(p.known[:min(len(p.known), maxKnownPrefixes-1)], 0, bytes.Clone(prefix))
	if len(prefix) <= 8 {
		var word [8]byte
		copy(word[:], prefix)
		p.size, p.word, p.mask = len(prefix), binary.LittleEndian.Uint64(word[:]), 1<<(8*len(prefix))-1
	}
}

// Pass reports whether a key or a value is known to pass. header is the value of its header, or nil.
func (p *Prefixes) Pass(data, header []byte) bool {
	if data == nil || p.header == "" {
		return true
	}
	if header != nil {
		data = header
	}
	for _, prefix := range p.known {
		if bytes.HasPrefix(data, prefix) {
			return true
		}
	}
	return false
}

// field is where some bytes of a record lie. size is as [shortUvarint] gives it, so it is odd for null.
type field struct{ at, size int }

// passAtOnce is a shortcut of passField, which finds only the latest short prefix.
func (p *Prefixes) passAtOnce(data []byte, f field) bool {
	return f.size&1 != 0 || f.size>>1 >= p.size && f.at+8 <= len(data) && binary.LittleEndian.Uint64(data[f.at:])&p.mask == p.word
}

func (p *Prefixes) passField(data []byte, f field) bool {
	return f.size&1 != 0 || p.Pass(data[f.at:f.at+f.size>>1], nil)
}

// passHeaders does the work of [skipHeaders] in the same walk, and reports whether
// the headers end the record and that is known to pass.
func (i *Inspection) passHeaders(data []byte, at, end int, key, value field) bool {
	count, at := shortUvarint(data, at)
	if count&1 != 0 || count>>1 > maxHeaders {
		return false
	}
	keyHeader, valueHeader := field{size: 1}, field{size: 1}
	for count >>= 1; count > 0; count-- {
		nameSize, nameAt := shortUvarint(data, at)
		var header field
		if header.size, header.at = shortUvarint(data, nameAt+nameSize>>1); nameSize&1 != 0 || header.at > end {
			return false
		}
		if at = header.at; header.size&1 == 0 {
			at += header.size >> 1
		}
		if name := data[nameAt : nameAt+nameSize>>1]; string(name) == i.Value.header {
			valueHeader = header
		} else if string(name) == i.Key.header {
			keyHeader = header
		}
	}
	if key.size&1 == 0 && keyHeader.size&1 == 0 {
		key = keyHeader
	}
	if value.size&1 == 0 && valueHeader.size&1 == 0 {
		value = valueHeader
	}
	return at == end && (i.Key.passAtOnce(data, key) || i.Key.passField(data, key)) && (i.Value.passAtOnce(data, value) || i.Value.passField(data, value))
}
