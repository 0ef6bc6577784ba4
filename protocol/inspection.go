package protocol

import (
	"bytes"
	"encoding/binary"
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

// passAtOnce is a shortcut of Pass, for a record with no headers. size is as [shortUvarint] gives it.
func (p *Prefixes) passAtOnce(data []byte, at, size int) bool {
	return size&1 != 0 || size>>1 >= p.size && at+8 <= len(data) && binary.LittleEndian.Uint64(data[at:])&p.mask == p.word
}

// knownToPass takes a record that [RecordReader.skipWholesome] has found well formed,
// and the position of its key's length.
func (i *Inspection) knownToPass(data []byte, at int) bool {
	key, at := shortField(data, at)
	value, at := shortField(data, at)
	var keyHeader, valueHeader []byte
	var count int
	if data[at] != 0 {
		count, at = shortUvarint(data, at)
	}
	for count >>= 1; count > 0; count-- {
		var name, header []byte
		name, at = shortField(data, at)
		header, at = shortField(data, at)
		switch string(name) {
		case i.Key.header:
			keyHeader = header
		case i.Value.header:
			valueHeader = header
		}
	}
	return i.Key.Pass(key, keyHeader) && i.Value.Pass(value, valueHeader)
}

func shortField(data []byte, at int) (field []byte, next int) {
	size, at := shortUvarint(data, at)
	if size&1 != 0 {
		return nil, at
	}
	return data[at : at+size>>1], at + size>>1
}
